from dataclasses import replace
from functools import partial

import cv2
import pytest

from perigate.capture.source import Frame
from perigate.locate.area import Area
from perigate.locate.rivals import MEMORY_SECONDS, has_rival
from perigate.locate.tracker import Tracker
from support import filmed, together

LEFT, RIGHT, EYE_LINE = 160, 560, 180


@pytest.fixture
def scene(pipeline):
    return partial(together, pipeline.locator)


def follow(pipeline, *scenes, area=None):
    """At five frames a second."""
    tracker = Tracker(pipeline.locator, area or Area())
    return [tracker.follow(frame) for frame in filmed(*scenes, rate=5)]


def side(sighting):
    return LEFT if sighting.eyes.axis.middle[0] < 360 else RIGHT


def behind_a_hand(image):
    return cv2.ellipse(image.copy(), (RIGHT, EYE_LINE), (140, 50), 0, 0, 360, (120, 140, 190), -1)


def in_sunglasses(image):
    image = image.copy()
    for x in (RIGHT - 60, RIGHT + 60):
        cv2.ellipse(image, (x, EYE_LINE), (48, 34), 0, 0, 360, (15, 15, 15), -1)
    return image


def blurred(image):
    image = image.copy()
    image[:, 360:] = cv2.GaussianBlur(image[:, 360:], (0, 0), 9)
    return image


def test_someone_nearer_takes_over_within_a_second(pipeline, scene, member, stranger):
    behind = (member, LEFT, 48)
    seen = follow(pipeline, (scene(behind), 2), (scene(behind, (stranger, RIGHT, 120)), 5))
    assert [(each.track, side(each)) for each in (seen[0], seen[-1])] == [(1, LEFT), (2, RIGHT)]
    assert [(each.track, each.resumed) for each in seen if each.overtook] == [(2, True)]
    assert not any(each.contested for each in seen)


def test_someone_behind_changes_nothing(pipeline, scene, member, stranger):
    front = (member, RIGHT, 120)
    seen = follow(pipeline, (scene(front), 2), (scene((stranger, LEFT, 70), front), 5), (scene(front), 2))
    assert {(each.track, side(each), each.contested) for each in seen} == {(1, RIGHT, False)}


@pytest.mark.parametrize("distance", [80, 100, 125])
def test_someone_about_as_near_contests_the_door(pipeline, scene, member, stranger, distance):
    first = (member, LEFT, 100)
    seen = follow(pipeline, (scene(first), 1), (scene(first, (stranger, RIGHT, distance)), 5))
    assert [(each.track, each.contested) for each in (seen[0], seen[-1])] == [(1, False), (1, True)]


def test_the_search_on_request_finds_a_smaller_rival_at_a_finer_level(pipeline, scene, member, stranger):
    tracker = Tracker(pipeline.locator)
    (frame,) = filmed((scene((member, LEFT, 78), (stranger, RIGHT, 59)), 1))
    assert side(tracker.follow(frame)) == LEFT
    assert not tracker.is_nearest()


def test_a_frame_between_searches_is_searched_on_request(pipeline, scene, member, stranger):
    behind, tracker = (member, LEFT, 48), Tracker(pipeline.locator)
    alone, joined = filmed((scene(behind), 1), (scene(behind, (stranger, RIGHT, 120)), 1))
    assert side(tracker.follow(alone)) == LEFT
    assert tracker.is_nearest()
    assert side(tracker.follow(joined)) == LEFT
    assert not tracker.is_nearest()


@pytest.mark.parametrize("spoil", [in_sunglasses, blurred, lambda image: image[:, : RIGHT + 40].copy()])
def test_a_nearer_face_that_is_hard_to_make_out_still_counts(pipeline, scene, member, stranger, spoil):
    image = spoil(scene((member, LEFT, 48), (stranger, RIGHT, 120)))
    tracker = Tracker(pipeline.locator)
    assert side(tracker.follow(Frame(image))) == RIGHT or not tracker.is_nearest()
    behind = pipeline.locator.find(image, area=Area(zone=(0, 0, 0.4, 1)))
    assert has_rival(pipeline.locator, image, behind)


def test_a_nearer_face_that_the_refiner_doubts_is_followed(pipeline, scene, member, stranger, monkeypatch):
    def doubting(image, guess):
        eyes = settle(image, guess)
        return replace(eyes, presence=min(eyes.presence, 0.6)) if eyes and eyes.axis.middle[0] > 360 else eyes

    both, settle = scene((member, LEFT, 48), (stranger, RIGHT, 120)), pipeline.locator.settle
    monkeypatch.setattr(pipeline.locator, "settle", doubting)
    assert {(side(each), each.contested) for each in follow(pipeline, (both, 3))} == {(RIGHT, False)}


def test_hiding_ones_eyes_does_not_pass_the_door_to_someone_behind(pipeline, scene, member, stranger):
    both = scene((member, LEFT, 48), (stranger, RIGHT, 120))
    seen = follow(pipeline, (both, 1), (behind_a_hand(both), round(10 * MEMORY_SECONDS)))
    assert all(each.contested or side(each) == RIGHT for each in seen)


@pytest.mark.parametrize("distance", [48, 100])
def test_the_door_is_free_a_moment_after_the_nearer_person_was_last_seen(pipeline, scene, member, stranger, distance):
    staying = (member, LEFT, distance)
    seen = follow(
        pipeline, (scene(staying, (stranger, RIGHT, 120)), 1), (scene(staying), round(5 * MEMORY_SECONDS) + 2)
    )
    assert [(each.track, side(each), each.contested) for each in (seen[1], seen[-1])] == [
        (2, LEFT, True),
        (2, LEFT, False),
    ]


def test_someone_who_jumps_across_the_picture_is_not_their_own_rival(pipeline, scene, member):
    seen = follow(pipeline, (scene((member, RIGHT, 120)), 1), (scene((member, LEFT, 60)), 1))
    assert [(each.track, each.contested) for each in seen] == [(1, False), (2, False)]


def test_a_passer_by_outside_the_zone_is_no_rival(pipeline, scene, member, stranger):
    both = scene((member, LEFT, 60), (stranger, RIGHT, 120))
    seen = follow(pipeline, (both, 4), area=Area(zone=(0, 0, 0.5, 1)))
    assert {(side(each), each.contested) for each in seen} == {(LEFT, False)}


def test_rivals_are_sought_now_and_then_and_at_the_coarse_levels_only(pipeline, scene, member, monkeypatch):
    frames, tracker = filmed((scene((member, RIGHT, 90)), 25), rate=10), Tracker(pipeline.locator)
    tracker.follow(frames[0])
    levels, propose = [], pipeline.locator.detector.propose
    monkeypatch.setattr(pipeline.locator.detector, "propose", lambda level: levels.append(level) or propose(level))
    assert all(tracker.follow(frame) for frame in frames[1:])
    assert len(levels) == 2 * len({level.scale for level in levels})
    assert 0 < max(level.scale for level in levels) < 0.2
