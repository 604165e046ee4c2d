"""A blink: both eyes open, shut and open again, while the rest of the face holds still."""

import math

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


class BlinkDetector:
    def __init__(self) -> None:
        self._open: list[tuple[float, Pixels]] = []
        self._shut: Pixels | None = None

    def watch(self, time: float, observation: Observation) -> bool:
        """Whether a blink ended with this frame."""
        eyes, blinked = observation.eyes, False
        # Eyes that cannot be recognised could be anyone's.
        anonymous = observation.fault is not None and max(eyes.closed) < SURELY_OPEN
        if anonymous or min(eyes.visible) < SEEN or (self._open and time - self._open[-1][0] > LONGEST_BLINK):
            self._open, self._shut = [], None
        elif max(eyes.closed) < SURELY_OPEN:
            if self._shut is not None:
                blinked = _eyes_alone(observation.grey, self._shut, reopening=True)
                self._open, self._shut = [], None
            older = [frame for frame in self._open if time - frame[0] >= REFERENCE_SECONDS]
            self._open = [*self._open[max(len(older) - 1, 0) :], (time, observation.grey)]
        elif min(eyes.closed) > SURELY_SHUT and self._shut is None and len(self._open) > 1:
            self._shut = observation.grey if _eyes_alone(self._open[0][1], observation.grey) else None
        return blinked


def _eyes_alone(opened: Pixels, shut: Pixels, *, reopening: bool = False) -> bool:
    """Lids rise slowly, so the first open frame after a blink need not differ much from the shut one."""
    change = measure_change(opened, shut)
    return change is not None and (change.steady if reopening else change.steady and change.in_eyes)


class BlinkCheck(LivenessCheck):
    proof = Proof.BLINK

    def __init__(self) -> None:
        super().__init__()
        self.prompt = Prompt.BLINK
        self._detector, self._deadline = BlinkDetector(), math.inf

    def watch(self, time: float, observation: Observation) -> None:
        self.passed = self.passed or self._detector.watch(time, observation)

    def begin(self, time: float, failures: int = 0) -> None:
        self._deadline = min(self._deadline, time + PATIENCE_SECONDS)

    def interrupt(self, time: float) -> None:
        self._detector, self.passed = BlinkDetector(), False

    def failure(self, time: float) -> bool:
        return time > self._deadline
