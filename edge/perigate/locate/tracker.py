"""Follows the nearest person from frame to frame, and searches only when it must."""

import math
from dataclasses import dataclass

import cv2

from perigate.capture.source import Frame
from perigate.core.arrays import Pixels
from perigate.core.geometry import Axis
from perigate.locate.area import ANYWHERE, AREA_SLACK, Area
from perigate.locate.eyes import Eyes
from perigate.locate.locator import Locator
from perigate.locate.rivals import MEMORY_SECONDS, PLAUSIBLE, Rivals, same_face

# These values follow from the reasons given. None was fitted to data.
# A lost face keeps its track if it is back this soon: long enough for a jerk, and too short for two people to swap.
GRACE_SECONDS = 0.5
# It must also be back within this many eye distances, which is less than the width of a head.
GRACE_DISTANCE = 1.5
# A search costs as much as several tracked frames. While something moves, this wait is too short for anyone to notice.
MOVING_SECONDS = 0.1
# A still scene is searched too, since someone who creeps in may never change it by enough.
RESTING_SECONDS = 1.0
# Stepping up to a door takes about this long. A decision does not rely on it, and has a thorough search of its own.
RIVAL_SEARCH_SECONDS = 1.0
# The smallest usable head still covers several pixels of a thumbnail this size.
THUMBNAIL = (64, 36)
# In grey levels, and meant to lie above a sensor's noise. One pixel that changes by the first is movement. A mean
# change of the second is a new scene, which is searched at once.
MOVED_LEVELS, CUT_LEVELS = 14, 12


@dataclass(frozen=True, eq=False)
class Sighting:
    track: int  # changes with the person, as far as position can tell
    eyes: Eyes
    resumed: bool  # they were not followed here from the frame before
    contested: bool = False  # someone else is about as near, or was a moment ago
    overtook: bool = False  # they have just stepped in front of the person who was followed


@dataclass(frozen=True, eq=False)
class _Seen:
    frame: Frame
    eyes: Eyes


class Tracker:
    def __init__(self, locator: Locator, area: Area = ANYWHERE) -> None:
        self._locator, self._area = locator, area
        self._rivals = Rivals(locator, area)
        self._track = 0
        self._last: _Seen | None = None
        self._following = False
        self._drift = (0.0, 0.0)
        self._scene: Pixels | None = None
        self._searched = -math.inf
        self._rivals_searched = -math.inf

    def follow(self, frame: Frame) -> Sighting | None:
        """The person who was there before, unless someone is surely nearer."""
        if self._last and frame.time - self._last.frame.time > MEMORY_SECONDS:
            self._last = None
        recent = self._last.eyes.axis if self._last and frame.time - self._last.frame.time <= GRACE_SECONDS else None
        eyes = self._continue(frame, recent) if recent else None
        followed = self._following and eyes is not None
        is_new = False
        if eyes is None and (recent or self._worth_searching(frame)):
            eyes = self._search(frame)
            is_new = eyes is not None and self._is_someone_else(eyes.axis, recent)
        if eyes is None:
            self._following = False
            return None

        self._rivals.follow(frame, eyes.axis)
        if is_new or frame.time - self._rivals_searched >= RIVAL_SEARCH_SECONDS:
            self._rivals_searched = frame.time
            self._rivals.search(frame, eyes.axis, thorough=False)
        nearer = self._rivals.surely_nearer(frame, eyes.axis)
        if nearer:
            eyes, is_new, followed = nearer, True, False
            self._rivals.follow(frame, eyes.axis)

        if is_new:
            self._track += 1
        self._drift = _shift(recent, eyes.axis) if recent and followed else (0.0, 0.0)
        self._last = _Seen(frame, eyes)
        self._following = True
        return Sighting(self._track, eyes, not followed, contested=bool(self._rivals), overtook=nearer is not None)

    def is_nearest(self) -> bool:
        """Whether the person just sighted has no rival, by a thorough search of that very frame."""
        if self._last is None:
            return False
        self._rivals.search(self._last.frame, self._last.eyes.axis)
        return not self._rivals

    def _continue(self, frame: Frame, last: Axis) -> Eyes | None:
        (x, y), (dx, dy) = last.middle, self._drift
        guess = Axis((x + dx, y + dy), last.across) if self._following else last
        eyes = self._locator.settle(frame.image, guess)
        if eyes and eyes.presence >= PLAUSIBLE and self._area.holds(eyes.axis, frame.image.shape, AREA_SLACK):
            return eyes
        return None

    def _search(self, frame: Frame) -> Eyes | None:
        self._searched = frame.time
        self._scene = _thumbnail(frame)
        return self._locator.find(frame.image, frame.small, self._area)

    def _worth_searching(self, frame: Frame) -> bool:
        waited = frame.time - self._searched
        if self._scene is None or waited >= RESTING_SECONDS:
            return True
        change = cv2.absdiff(_thumbnail(frame), self._scene)
        moved = change.max() > MOVED_LEVELS and waited >= MOVING_SECONDS
        return bool(moved or change.mean() > CUT_LEVELS)

    def _is_someone_else(self, found: Axis, recent: Axis | None) -> bool:
        """If `found` stood behind the person who was lost, that person may still be there, and becomes a rival."""
        if self._last and self._were_both_in_view(self._last, found):
            self._rivals.remember(self._last.eyes, self._last.frame.time)
            return True
        return recent is None or found.offset_from(recent) > GRACE_DISTANCE

    def _were_both_in_view(self, lost: _Seen, found: Axis) -> bool:
        earlier = self._locator.settle(lost.frame.image, found)
        return earlier is not None and earlier.presence >= PLAUSIBLE and not same_face(earlier.axis, lost.eyes.axis)


def _shift(before: Axis, after: Axis) -> tuple[float, float]:
    return after.middle[0] - before.middle[0], after.middle[1] - before.middle[1]


def _thumbnail(frame: Frame) -> Pixels:
    """Each pixel is the mean of 16 samples, which quiets sensor noise without reading the whole frame."""
    samples = cv2.resize(frame.image, (2 * THUMBNAIL[0], 2 * THUMBNAIL[1]))
    return cv2.resize(samples, THUMBNAIL, interpolation=cv2.INTER_AREA)
