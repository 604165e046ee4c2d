"""A blink: both eyes open, shut and open again, while the rest of the face holds still."""

from collections import deque
from enum import Enum, auto
from typing import NamedTuple

from perigate.core.arrays import Pixels
from perigate.core.vocabulary import Prompt, Proof
from perigate.liveness.check import LivenessCheck
from perigate.liveness.stillness import measure_change
from perigate.pipeline import Observation

# The locator's probabilities that an eye is closed, and that it can be seen.
SURELY_OPEN, SURELY_SHUT, SEEN = 0.1, 0.6, 0.9
# From the last open frame to the next. A blink made on request is slower than a natural one.
LONGEST_BLINK = 1.2
# A lid that has started to fall is not the picture to compare with, so an open frame this much older is used.
REFERENCE_SECONDS = 0.07
PATIENCE_SECONDS = 6.0


class Lids(Enum):
    UNSEEN = auto()  # there is no open frame to compare with
    OPEN = auto()
    SHUT = auto()  # they were open, and then the eyes alone changed


class OpenFrame(NamedTuple):
    time: float
    grey: Pixels


class BlinkDetector:
    _shut_strip: Pixels  # while SHUT

    def __init__(self) -> None:
        self._lids = Lids.UNSEEN
        self._open_frames: deque[OpenFrame] = deque()

    def watch(self, time: float, observation: Observation) -> bool:
        """Whether a blink ended with this frame."""
        is_open = max(observation.eyes.closed) < SURELY_OPEN
        is_shut = min(observation.eyes.closed) > SURELY_SHUT
        hidden = min(observation.eyes.visible) < SEEN
        anonymous = is_open and observation.fault is not None  # eyes that cannot be recognised could be anyone's
        overdue = self._lids is not Lids.UNSEEN and time - self._open_frames[-1].time > LONGEST_BLINK
        if hidden or anonymous or overdue:
            self._start_over()
        elif is_open:
            return self._see_open(time, observation.grey)
        elif is_shut and self._lids is Lids.OPEN:
            self._see_shut(observation.grey)
        return False

    def _see_open(self, time: float, grey: Pixels) -> bool:
        blinked = False
        if self._lids is Lids.SHUT:
            # Lids rise slowly, so the eyes of the first open frame need not differ much from the shut ones.
            change = measure_change(grey, self._shut_strip)
            blinked = change is not None and change.steady
            self._start_over()
        self._lids = Lids.OPEN
        frames = self._open_frames
        while len(frames) > 1 and time - frames[1].time >= REFERENCE_SECONDS:
            frames.popleft()
        frames.append(OpenFrame(time, grey))
        return blinked

    def _see_shut(self, grey: Pixels) -> None:
        if len(self._open_frames) < 2:
            return
        change = measure_change(self._open_frames[0].grey, grey)
        if change is not None and change.steady and change.in_eyes:
            self._lids = Lids.SHUT
            self._shut_strip = grey

    def _start_over(self) -> None:
        self._lids = Lids.UNSEEN
        self._open_frames.clear()


class BlinkCheck(LivenessCheck):
    """A blink counts from the start of the visit, though the wait for one starts only at `begin`."""

    proof = Proof.BLINK
    prompt = Prompt.BLINK

    def __init__(self) -> None:
        self._detector = BlinkDetector()
        self._blinked = False
        self._deadline: float | None = None

    @property
    def passed(self) -> bool:
        return self._blinked

    def watch(self, time: float, observation: Observation) -> None:
        if not self._blinked:
            self._blinked = self._detector.watch(time, observation)

    def begin(self, time: float, failures: int = 0) -> None:
        if self._deadline is None:
            self._deadline = time + PATIENCE_SECONDS

    def interrupt(self) -> None:
        self._detector = BlinkDetector()
        self._blinked = False

    def failure(self, time: float) -> bool:
        return self._deadline is not None and time > self._deadline
