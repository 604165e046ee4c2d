"""Random prompts at random moments. A wrong or an early answer fails at once, so a recording cannot try them all."""

import secrets
from collections import deque
from enum import Enum, auto
from random import Random
from statistics import median

from perigate.core.vocabulary import Prompt, Proof
from perigate.liveness.blink import SURELY_OPEN, BlinkDetector
from perigate.liveness.check import LivenessCheck
from perigate.pipeline import Observation

# A recording that is played again and again would pass in the end, so each failure makes the next challenge longer.
GLANCES, MORE_PER_FAILURE, MOST_GLANCES = 4, 2, 10
REST_SECONDS = (0.3, 1.9)
# Nobody reacts sooner than the first, and the time to look ahead again is the same as the time to answer.
SOONEST, LATEST = 0.12, 1.3
# Degrees of gaze from where it rested: beyond the first is a glance, and within the second is ahead again.
GLANCE, AHEAD = 14.0, 8.0
# The gaze is a median over the first many frames, and its place of rest over the second.
GAZE_FRAMES, RESTING_FRAMES = 3, 10


class Stage(Enum):
    NOT_BEGUN = auto()
    SETTLING = auto()  # before the first prompt, while the eyes may still be finding the camera
    ASKING = auto()  # a prompt awaits its answer
    RETURNING = auto()  # it was answered, and the eyes must come back to rest
    RESTING = auto()  # until the next prompt
    PASSED = auto()
    WRONG = auto()


class ChallengeCheck(LivenessCheck):
    proof = Proof.CHALLENGE

    def __init__(self, rng: Random | None = None) -> None:
        self._rng = rng or secrets.SystemRandom()
        self._stage = Stage.NOT_BEGUN
        self._steps: list[Prompt] = []
        self._blinks = BlinkDetector()
        self._gazes = deque[float](maxlen=GAZE_FRAMES)
        self._resting_gazes = deque[float](maxlen=RESTING_FRAMES)
        self._asked_at = 0.0
        self._rest_ends = 0.0
        self._deadline = 0.0

    @property
    def passed(self) -> bool:
        return self._stage is Stage.PASSED

    @property
    def wrong(self) -> bool:
        return self._stage is Stage.WRONG

    def begin(self, time: float, failures: int = 0) -> None:
        if self._stage is not Stage.NOT_BEGUN:
            return
        glances = min(GLANCES + MORE_PER_FAILURE * failures, MOST_GLANCES)
        self._steps = [self._rng.choice((Prompt.LOOK_LEFT, Prompt.LOOK_RIGHT)) for _ in range(glances)]
        self._steps.insert(self._rng.randrange(glances + 1), Prompt.BLINK)
        self._stage = Stage.SETTLING
        self._time_a_rest(time)

    def interrupt(self) -> None:
        if self._stage is not Stage.NOT_BEGUN:
            self._stage = Stage.WRONG

    def failure(self, time: float) -> bool:
        if self._stage is Stage.NOT_BEGUN:
            return False
        return self.wrong or time > self._deadline

    def watch(self, time: float, observation: Observation) -> None:
        if self._stage in (Stage.NOT_BEGUN, Stage.PASSED) or self.failure(time):
            return
        blinked = self._blinks.watch(time, observation)
        gaze = self._gaze(observation)
        if self.prompt is Prompt.BLINK and blinked:
            self._answered(time)
        elif gaze is None:
            return
        elif self._stage is Stage.ASKING:
            self._watch_answer(time, gaze)
        elif self._stage is Stage.RETURNING:
            self._watch_return(time, gaze)
        else:
            self._watch_rest(time, gaze)

    def _gaze(self, observation: Observation) -> float | None:
        """Both eyes' mean, as a median over frames, and only while the lids are up."""
        angles = [eye.gaze[0] for eye in observation.pose.eyes if eye.gaze]
        if len(angles) < 2 or max(observation.eyes.closed) > SURELY_OPEN:
            return None
        self._gazes.append(sum(angles) / 2)
        return median(self._gazes) if len(self._gazes) == GAZE_FRAMES else None

    def _shift(self, gaze: float) -> float:
        """Degrees from the place of rest, towards the subject's left."""
        return gaze - median(self._resting_gazes) if self._resting_gazes else 0.0

    def _watch_rest(self, time: float, gaze: float) -> None:
        shift = abs(self._shift(gaze))
        if shift < AHEAD:
            self._resting_gazes.append(gaze)
            if time >= self._rest_ends:
                self._ask(time)
        elif shift > GLANCE and self._stage is Stage.SETTLING:
            self._resting_gazes.clear()
            self._resting_gazes.append(gaze)
        elif shift > GLANCE:
            self._stage = Stage.WRONG

    def _watch_answer(self, time: float, gaze: float) -> None:
        shift = self._shift(gaze)
        if abs(shift) <= GLANCE:
            return
        glance = Prompt.LOOK_LEFT if shift > 0 else Prompt.LOOK_RIGHT
        if glance is self.prompt:
            self._answered(time)
        else:
            self._stage = Stage.WRONG

    def _watch_return(self, time: float, gaze: float) -> None:
        if abs(self._shift(gaze)) < AHEAD:
            self._stage = Stage.RESTING if self._steps else Stage.PASSED
            self._time_a_rest(time)

    def _time_a_rest(self, time: float) -> None:
        self._rest_ends = time + self._rng.uniform(*REST_SECONDS)
        self._deadline = self._rest_ends + LATEST

    def _ask(self, time: float) -> None:
        self._stage = Stage.ASKING
        self.prompt = self._steps.pop()
        self._asked_at = time
        self._deadline = time + LATEST

    def _answered(self, time: float) -> None:
        if time - self._asked_at >= SOONEST:
            self._stage = Stage.RETURNING
            self.prompt = Prompt.LOOK_AHEAD
            self._deadline = time + LATEST
        elif self.prompt is not Prompt.BLINK:  # a blink that was under way is no fault, and no answer
            self._stage = Stage.WRONG
