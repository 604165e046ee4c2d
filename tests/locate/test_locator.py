from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage import data as samples

from perigate.capture.source import Frame
from perigate.core.geometry import Axis, compose, invert
from perigate.locate.area import Area
from perigate.locate.detector import Proposal
from perigate.locate.tracker import Tracker
from perigate_training.augment import wear
from perigate_training.augment.canvas import Canvas

# The astronaut's eyes, read off the photograph.
TRUE_AXIS = Axis.between(np.array([203.5, 101]), np.array([246.5, 103.5]))


def staged(member, size, axis):
    return cv2.warpAffine(member, compose(axis.from_face, invert(TRUE_AXIS.from_face)), size, borderValue=(90, 90, 90))


def pair(member, first, second):
    return np.hstack([staged(member, (400, 400), Axis((200, 180), (length, 0))) for length in (first, second)])


@pytest.mark.parametrize(
    ("size", "middle", "length", "roll"),
    [
        ((1280, 720), (1100, 90), 40, 0),
        ((640, 480), (320, 200), 90, 30),
        ((640, 480), (320, 200), 60, -30),
        ((800, 300), (400, 200), 352, 0),
        ((4000, 3000), (2000, 1200), 700, 8),
        ((4000, 3000), (600, 2500), 44, 0),
    ],
)
def test_eyes_are_found_at_any_size_and_roll(pipeline, member, size, middle, length, roll):
    axis = Axis(middle, (length * np.cos(np.radians(roll)), length * np.sin(np.radians(roll))))
    assert pipeline.locator.find(staged(member, size, axis)).axis.offset_from(axis) < 0.1


@pytest.mark.parametrize("garment", [wear.mask, wear.hood, wear.goggles, wear.cap])
@pytest.mark.parametrize("seed", range(3))
def test_eyes_are_found_in_drawn_clothing(pipeline, member, garment, seed):
    axis = Axis((320, 200), (90, 0))
    garment(
        canvas := Canvas(
            staged(member, (640, 480), axis).astype(np.float32), axis.from_face, np.random.default_rng(seed)
        )
    )
    assert pipeline.locator.find(canvas.image.clip(0, 255).astype(np.uint8)).axis.offset_from(axis) < 0.1


@pytest.mark.parametrize("name", ["coffee", "rocket", "brick", "page", "coins"])
def test_nothing_is_found_without_a_face(pipeline, name):
    assert pipeline.locator.find(getattr(samples, name)()) is None


def test_the_detector_can_vouch_for_a_face_that_the_refiner_doubts(pipeline, member, monkeypatch):
    def found(presence, logit):
        monkeypatch.setattr(pipeline.locator.detector, "propose", lambda _: [Proposal(TRUE_AXIS, logit)])
        monkeypatch.setattr(pipeline.locator, "settle", lambda *_: replace(eyes, presence=presence))
        return pipeline.locator.find(member) is not None

    eyes = pipeline.locator.find(member)
    assert [found(0.8, 3), found(0.8, 1), found(0.3, 9), found(0.99, -1)] == [True, False, False, True]


@pytest.mark.parametrize(("length", "narrowing"), [(22, 1), (36, 0.55)])
def test_small_eyes_and_a_turned_head_are_found_in_a_thumbnail(pipeline, member, length, narrowing):
    image = cv2.resize(staged(member, (200, 160), Axis((100, 60), (length, 0))), None, fx=narrowing, fy=1)
    assert pipeline.locator.find(image) is None
    truth = Axis((100 * narrowing, 60), (length * narrowing, 0))
    assert pipeline.analyse(image).eyes.axis.offset_from(truth) < 0.15


def test_the_zone_and_the_distance_keep_passers_by_out(pipeline, member):
    image = pair(member, 100, 60)
    assert pipeline.locator.find(image, area=Area(zone=(0.5, 0, 1, 1))).axis.middle[0] > 400
    assert pipeline.locator.find(image, area=Area(zone=(0.5, 0, 1, 1), smallest=0.1)) is None


def test_a_search_in_the_small_stream_gives_the_large_ones_points(pipeline, member):
    image = staged(member, (2304, 1296), axis := Axis((1500, 500), (180, 0)))
    small = cv2.cvtColor(cv2.resize(image, (768, 432), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2GRAY)
    assert pipeline.locator.find(image, small).axis.offset_from(axis) < 0.1


def test_a_still_empty_scene_is_rarely_searched_and_an_arrival_is_seen_at_once(pipeline, member, monkeypatch):
    searches, find = [], pipeline.locator.find
    monkeypatch.setattr(pipeline.locator, "find", lambda *arguments: searches.append(1) or find(*arguments))
    tracker = Tracker(pipeline.locator)
    assert not any(tracker.follow(Frame(np.full((480, 640, 3), 90, np.uint8), n / 30)) for n in range(75))
    assert len(searches) == 3
    assert tracker.follow(Frame(staged(member, (640, 480), Axis((320, 200), (60, 0))), 2.5))
