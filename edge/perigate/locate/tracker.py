"""Follows one person from frame to frame, and searches only when it must."""

import math
from dataclasses import dataclass, replace

import cv2

from perigate.capture.source import Frame
from perigate.core.arrays import Pixels
from perigate.core.geometry import Axis
from perigate.locate.area import ANYWHERE, Area
from perigate.locate.eyes import Eyes
from perigate.locate.locator import Locator

STILL_THERE = 0.5
AREA_SLACK = 0.2
# A face that is lost comes back as the same track if it does so this soon, and within this many eye distances.
GRACE_SECONDS, GRACE_DISTANCE = 0.5, 1.5
# Whoever has had their answer gives way to someone this much larger.
NEARER = 1.25
# An empty scene is searched at once after a cut, this often while something moves, and this often regardless.
MOVING_SECONDS, RESTING_SECONDS = 0.1, 1.0
THUMBNAIL = (64, 36)
MOVED_LEVELS, CUT_LEVELS = 14, 12


@dataclass(frozen=True, eq=False)
class Sighting:
    """`track` changes with the person, as far as position can tell. `resumed` is set unless they were followed here."""

    track: int
    eyes: Eyes
    resumed: bool


class Tracker:
    def __init__(self, locator: Locator, area: Area = ANYWHERE) -> None:
        self._locator, self._area = locator, area
        self._track = 0
        self._last: Axis | None = None
        self._drift = (0.0, 0.0)
        self._following = False
        self._seen = self._searched = -math.inf
        self._scene: Pixels | None = None

    def follow(self, frame: Frame, *, may_switch: bool = False) -> Sighting | None:
        """The person who was there before, or else the nearest. With `may_switch`, someone much nearer takes over."""
        if frame.time - self._seen > GRACE_SECONDS:
            self._last, self._following = None, False
        eyes = self._continue(frame, self._last) if self._last else None
        if eyes is None and (self._last or self._worth_searching(frame)):
            eyes, self._following = self._search(frame, self._area), False
        elif eyes and may_switch and frame.time - self._searched >= RESTING_SECONDS:
            nearer = replace(self._area, smallest=NEARER * eyes.axis.length / max(frame.image.shape))
            if other := self._search(frame, nearer):
                eyes, self._last, self._following = other, None, False
        if eyes is None:
            self._following = False
            return None
        return self._sight(frame, eyes)

    def _continue(self, frame: Frame, last: Axis) -> Eyes | None:
        guess = Axis((last.middle[0] + self._drift[0], last.middle[1] + self._drift[1]), last.across)
        eyes = self._locator.settle(frame.image, guess if self._following else last)
        if eyes and eyes.presence >= STILL_THERE and self._area.holds(eyes.axis, frame.image.shape, AREA_SLACK):
            return eyes
        return None

    def _search(self, frame: Frame, area: Area) -> Eyes | None:
        self._searched, self._scene = frame.time, _thumbnail(frame)
        return self._locator.find(frame.image, frame.small, area)

    def _worth_searching(self, frame: Frame) -> bool:
        waited, scene = frame.time - self._searched, _thumbnail(frame)
        if self._scene is None or waited >= RESTING_SECONDS:
            return True
        change = cv2.absdiff(scene, self._scene)
        return bool(change.mean() > CUT_LEVELS or (waited >= MOVING_SECONDS and change.max() > MOVED_LEVELS))

    def _sight(self, frame: Frame, eyes: Eyes) -> Sighting:
        last, axis, resumed = self._last, eyes.axis, not self._following
        if last is None or axis.offset_from(last) > GRACE_DISTANCE:
            self._track += 1
        self._drift = (
            (axis.middle[0] - last.middle[0], axis.middle[1] - last.middle[1]) if last and not resumed else (0.0, 0.0)
        )
        self._last, self._seen, self._following = axis, frame.time, True
        return Sighting(self._track, eyes, resumed)


def _thumbnail(frame: Frame) -> Pixels:
    """Each pixel is the mean of 16 samples, which quiets sensor noise without reading the whole frame."""
    samples = cv2.resize(frame.image, (2 * THUMBNAIL[0], 2 * THUMBNAIL[1]))
    return cv2.resize(samples, THUMBNAIL, interpolation=cv2.INTER_AREA)
