from dataclasses import replace

import cv2
import numpy as np
import pytest

import perigate
from perigate.audit.log import AuditLog
from perigate.capture.source import Frame, Playback
from perigate.decide import continuity
from perigate.simulation.clips import Clip
from perigate.simulation.eyelids import close_eye
from support import BLINK, decide, filmed, outcomes, together

MATCH, NO_MATCH, NOT_LIVE = ("match", "17"), ("no_match", None), ("not_live", None)


def slowed(clip, factor=6):
    return Playback(replace(frame, time=frame.time * factor) for frame in clip)


def test_a_member_who_blinks_is_matched_once(enrolled, clip, member):
    (decision,) = decide(enrolled, clip.add(member, 60, [*BLINK, 40, 41]))
    assert (decision.outcome, decision.person, decision.name, decision.liveness) == (*MATCH, "Eileen", "blink")


def test_a_still_member_is_not_live_unless_liveness_is_off(enrolled, clip, member):
    clip.add(member, 15)
    assert outcomes(decide(enrolled, clip)) == [NOT_LIVE]
    assert [(d.person, d.liveness) for d in decide(enrolled, clip, liveness="off")] == [("17", "none")]


def test_each_visit_ends_in_one_decision(enrolled, clip, member, stranger):
    decisions = decide(enrolled, clip.add(stranger, 4).pause(20).add(member, 20, BLINK).pause(20).add(member, 3))
    assert outcomes(decisions) == [NO_MATCH, MATCH, NOT_LIVE]
    assert [(decision.visit, decision.sequence) for decision in decisions] == [(1, 1), (2, 2), (3, 3)]


@pytest.mark.parametrize("cuts_noticed", [True, False])
def test_a_strangers_blink_does_not_count_for_the_photograph_before_it(
    config, photos, clip, member, stranger, monkeypatch, cuts_noticed
):
    monkeypatch.setattr(continuity, "CUT_BELOW", continuity.CUT_BELOW if cuts_noticed else -1)
    perigate.enroll("victim", [photos / "stranger.png"], config)
    assert outcomes(decide(config, clip.add(stranger, 6).add(member, 40, range(6, 9)))) == [NOT_LIVE, NO_MATCH]


def test_a_blink_does_not_count_for_the_photograph_after_it(config, photos, clip, member, stranger):
    perigate.enroll("victim", [photos / "stranger.png"], config)
    assert outcomes(decide(config, clip.add(member, 15, BLINK).add(stranger, 15))) == [NO_MATCH, NOT_LIVE]


def test_someone_who_replaces_a_matched_member_gets_their_own_visit(enrolled, clip, member, stranger):
    assert outcomes(decide(enrolled, clip.add(member, 1).add(stranger, 5), liveness="off")) == [MATCH, NO_MATCH]


def test_a_lock_out_is_published_and_logged(enrolled, clip, stranger, caplog):
    decisions = decide(enrolled, slowed(clip.add(stranger, 25), 15), tries_per_minute=1)
    assert [decision.reason for decision in decisions] == ["unknown", "too_many_tries"]
    with AuditLog(enrolled.audit_file) as audit:
        assert [decision.reason for decision in audit.after(None, 0)] == ["unknown", "too_many_tries"]
    assert "locked out" in caplog.text


def test_stepping_away_does_not_reset_the_tries_or_hold_up_a_member(enrolled, clip, member, stranger):
    for _ in range(3):
        clip.add(stranger, 2).pause(20)
    decisions = decide(enrolled, clip.add(member, 2), tries_per_minute=2, liveness="off")
    assert [decision.reason for decision in decisions] == ["unknown", "unknown", "too_many_tries", None]


def test_someone_too_far_gets_one_unusable_decision(enrolled, pipeline, member):
    decisions = decide(enrolled, slowed(Clip(pipeline.locator, (480, 360), 33).add(member, 70)))
    assert [(decision.outcome, decision.reason) for decision in decisions] == [("unusable", "too_far")]


def test_a_passer_by_starts_no_visit(enrolled, clip, member):
    clip.add(member, 10)
    assert decide(enrolled, clip, zone=(0.8, 0, 1, 1)) == decide(enrolled, clip, furthest_metres=0.15) == []


def test_someone_removed_while_we_wait_for_their_blink_is_refused(enrolled, clip, member):
    def frames():
        for number, frame in enumerate(clip.add(member, 20, BLINK)):
            if number == 5:
                with perigate.Gallery(enrolled.gallery_file) as gallery:
                    gallery.remove("17")
            yield frame

    assert outcomes(decide(enrolled, Playback(frames()))) == [NO_MATCH]


def test_nothing_of_a_stranger_is_stored(enrolled, clip, stranger):
    before = enrolled.gallery_file.read_bytes()
    assert outcomes(decide(enrolled, clip.add(stranger, 30))) == [NO_MATCH]
    assert enrolled.gallery_file.read_bytes() == before
    assert enrolled.audit_file.stat().st_size < 40_000


@pytest.mark.parametrize("matcher", ["park", "msift", "pdm"])
def test_the_papers_matchers_keep_a_stranger_out_too(config, tmp_path, clip, member, stranger, matcher):
    perigate.enroll("17", [clip.add(member, 1).save(tmp_path / "one.avi")], config)
    chosen = config.changed({"recognition.matcher": matcher})
    assert outcomes(decide(chosen, clip.add(member, 8).add(stranger, 8), liveness="off")) == [MATCH, NO_MATCH]


def test_a_blink_by_eyes_too_blurred_to_recognise_counts_for_nobody(config, photos, clip, member, stranger):
    perigate.enroll("victim", [photos / "stranger.png"], config)
    images = [frame.image for frame in clip.add(member, 20, BLINK).add(stranger, 40)]
    blurred = [cv2.GaussianBlur(image, (0, 0), 2.8) for image in images[:21]]
    fade = [cv2.addWeighted(blurred[19], 1 - share, blurred[20], share, 0) for share in np.linspace(0, 1, 20)]
    sharpening = [cv2.addWeighted(blurred[20], 1 - share, images[20], share, 0) for share in np.linspace(0, 1, 9)]
    frames = (Frame(image, n / 30) for n, image in enumerate(blurred[:20] + fade + sharpening + images[21:]))
    decided = outcomes(decide(config, Playback(frames)))
    assert "match" not in [outcome for outcome, _ in decided]
    assert decided[-1] == NOT_LIVE


def blinking(pipeline, member, *others):
    """The member blinks in the background, with their eyes 48 pixels apart."""
    opened = together(pipeline.locator, (member, 160, 48))
    shut = opened.copy()
    for landmarks in pipeline.locator.find(opened).landmarks.copy():
        close_eye(shut, landmarks, np.random.default_rng(0))
    for image in (opened, shut):
        image[:, 320:] = together(pipeline.locator, *others)[:, 320:]
    return [(opened, 4), (shut, 3), (opened, 3)]


@pytest.mark.parametrize("distance", [48, 120])
def test_a_member_in_the_background_does_not_open_the_door_for_a_stranger(
    enrolled, pipeline, member, stranger, distance
):
    alone = blinking(pipeline, member)
    assert outcomes(decide(enrolled, Playback(filmed(*alone)))) == [MATCH]
    joined = blinking(pipeline, member, (stranger, 560, distance))
    decisions = decide(enrolled, Playback(filmed(alone[0], *joined)))
    assert decisions[0].reason == "several_people"
    assert {decision.outcome for decision in decisions} == {"no_match"}


def test_without_liveness_too_only_the_nearest_person_is_matched(enrolled, pipeline, member, stranger):
    def reasons(*people):
        frames = filmed((together(pipeline.locator, *people), 3))
        return [decision.reason for decision in decide(enrolled, Playback(frames), liveness="off")]

    assert reasons((stranger, 160, 60), (member, 560, 110)) == [None]
    assert reasons((stranger, 160, 100), (member, 560, 110)) == ["several_people"]
    assert reasons((member, 160, 60), (stranger, 560, 110)) == ["unknown"]


def test_identify_answers_for_the_nearest_person_in_a_picture_or_a_video(
    enrolled, pipeline, member, stranger, tmp_path
):
    def picture(name, *people):
        cv2.imwrite(str(tmp_path / name), together(pipeline.locator, *people))
        return tmp_path / name

    def video(name, *scenes):
        writer = cv2.VideoWriter(str(tmp_path / name), cv2.VideoWriter.fourcc(*"MJPG"), 5, (800, 400))
        for frame in filmed(*[(together(pipeline.locator, *people), count) for people, count in scenes]):
            writer.write(frame.image)
        writer.release()
        return tmp_path / name

    behind = (member, 160, 60)
    expected = {
        picture("in front.png", (stranger, 160, 60), (member, 560, 110)): None,
        picture("behind.png", behind, (stranger, 560, 110)): "unknown",
        picture("beside.png", (stranger, 160, 100), (member, 560, 110)): "several_people",
        video("overtaken.avi", ([behind], 5), ([behind, (stranger, 560, 110)], 4)): "unknown",
        video("joined.avi", ([behind], 3), ([behind, (stranger, 560, 60)], 1)): "several_people",
    }
    assert [answer.decision.reason for answer in perigate.identify(list(expected), enrolled)] == list(expected.values())
