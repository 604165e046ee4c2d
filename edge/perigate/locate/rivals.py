"""Other faces that leave it unclear who is at the door, because they are about as near or nearer."""

from dataclasses import dataclass

import numpy as np

from perigate.capture.source import Frame
from perigate.core.arrays import Pixels
from perigate.core.geometry import Axis, invert, transform
from perigate.locate.area import ANYWHERE, AREA_SLACK, Area
from perigate.locate.detector import TYPICAL_DISTANCE, Proposal, pyramid
from perigate.locate.eyes import Eyes
from perigate.locate.locator import CERTAIN, Locator

# Eye distance stands for nearness, but heads differ and a turned one looks narrower. So only a face that is smaller
# than this share of another's size is surely behind it.
RIVAL_SIZE = 0.7
# The refiner's probability at which a face is likelier there than not. A covered or blurred one may get little more.
PLAUSIBLE = 0.5
# Someone whose eyes are lost has more likely looked down or away than left.
MEMORY_SECONDS = 2.0
# In eye distances. Two heads cannot be this close, so it is one face that was found twice.
SAME_FACE = 0.75
# The levels are an octave apart, so a face that is half an octave above a level's typical size suits the next better.
LEVEL_REACH = 2**0.5
# Half the width, the top and the bottom, in face coordinates. The refiner sometimes takes a person's own hair, chin or
# collar for a second face. Nothing can be seen through the smaller box.
HEAD_AND_COLLAR, SOLID_HEAD = (1.25, -1.75, 3.0), (1.0, -1.3, 1.8)


@dataclass(eq=False)
class Rival:
    """`seen` is when there was last a sign of them. `in_view` is set if `eyes` are from the latest frame."""

    eyes: Eyes
    seen: float
    in_view: bool


class Rivals:
    """Once found, a rival is followed in every frame, so that one who is hard to find does not come and go."""

    def __init__(self, locator: Locator, area: Area = ANYWHERE) -> None:
        self._locator, self._area = locator, area
        self._rivals: list[Rival] = []

    def __bool__(self) -> bool:
        return bool(self._rivals)

    def remember(self, eyes: Eyes, seen: float) -> None:
        self._rivals.append(Rival(eyes, seen, in_view=False))

    def follow(self, frame: Frame, face: Axis) -> None:
        """Find the known rivals of `face` again, and forget those who have left or fallen back."""
        self._rivals = [rival for rival in self._rivals if frame.time - rival.seen <= MEMORY_SECONDS]
        for rival in self._rivals:
            eyes = self._settle(frame, rival.eyes.axis)
            rival.in_view = eyes is not None
            if eyes:
                rival.eyes, rival.seen = eyes, frame.time
        self._rivals = [rival for rival in self._rivals if self._contests(frame, rival.eyes, face)]

    def search(self, frame: Frame, face: Axis, *, thorough: bool = True) -> None:
        """Look for new rivals of `face`. A quick search may miss those that are smaller, or hard to make out."""
        smallest = RIVAL_SIZE * face.length if thorough else face.length
        for proposal in self._proposals(frame, smallest):
            if same_face(proposal.axis, face):
                continue
            if known := self._known_at(proposal.axis):
                known.seen = frame.time  # the detector still sees a head where a hand hides the eyes from the refiner
            elif thorough or proposal.logit > 0:
                self._examine(frame, proposal.axis, face)

    def surely_nearer(self, frame: Frame, face: Axis) -> Eyes | None:
        """The nearest rival who is in view, and in front of `face` beyond doubt."""
        in_view = [rival.eyes for rival in self._rivals if rival.in_view]
        in_area = [eyes for eyes in in_view if self._area.holds(eyes.axis, frame.image.shape)]
        nearer = [eyes for eyes in in_area if _is_behind(face, eyes.axis)]
        return max(nearer, key=lambda eyes: eyes.axis.length, default=None)

    def _proposals(self, frame: Frame, smallest: float) -> list[Proposal]:
        """The fine levels cost the most, and hold only faces that are too small to matter."""
        searched = frame.image if frame.small is None else frame.small
        levels = pyramid(searched, searched.shape[1] / frame.image.shape[1])
        coarse = [level for level in levels if LEVEL_REACH * TYPICAL_DISTANCE / level.scale >= smallest]
        return [proposal for level in coarse for proposal in self._locator.detector.propose(level)]

    def _examine(self, frame: Frame, guess: Axis, face: Axis) -> None:
        eyes = self._settle(frame, guess)
        if eyes and self._contests(frame, eyes, face) and not self._known_at(eyes.axis):
            self._rivals.append(Rival(eyes, frame.time, in_view=True))

    def _settle(self, frame: Frame, guess: Axis) -> Eyes | None:
        eyes = self._locator.settle(frame.image, guess)
        return eyes if eyes and eyes.presence >= PLAUSIBLE else None

    def _known_at(self, axis: Axis) -> Rival | None:
        return next((rival for rival in self._rivals if same_face(rival.eyes.axis, axis)), None)

    def _contests(self, frame: Frame, other: Eyes, face: Axis) -> bool:
        if same_face(other.axis, face) or _is_behind(other.axis, face) or _is_part_of(other, face):
            return False
        return self._area.holds(other.axis, frame.image.shape, AREA_SLACK)


def has_rival(locator: Locator, image: Pixels, eyes: Eyes) -> bool:
    """Whether a still picture shows someone else who is about as near as `eyes`, or nearer."""
    rivals = Rivals(locator)
    rivals.search(Frame(image), eyes.axis)
    return bool(rivals)


def same_face(first: Axis, second: Axis) -> bool:
    return max(first.offset_from(second), second.offset_from(first)) < SAME_FACE


def _is_behind(face: Axis, other: Axis) -> bool:
    return face.length < RIVAL_SIZE * other.length


def _is_part_of(other: Eyes, face: Axis) -> bool:
    if other.presence >= CERTAIN:
        return False
    if _is_behind(face, other.axis):
        return _lies_within(face, other.axis, SOLID_HEAD)  # a real head there would hide the eyes that we follow
    return _lies_within(other.axis, face, HEAD_AND_COLLAR)


def _lies_within(point: Axis, face: Axis, box: tuple[float, float, float]) -> bool:
    half_width, top, bottom = box
    x, y = transform(invert(face.from_face), np.array(point.middle)).tolist()
    return bool(abs(x) < half_width and top < y < bottom)
