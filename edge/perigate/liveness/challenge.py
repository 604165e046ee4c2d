"""Random prompts at random moments. A wrong or an early answer fails at once, so a recording cannot try them all."""

import math
import secrets
from collections import deque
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
GAZE_FRAMES = 3


class ChallengeCheck(LivenessCheck):
    proof = Proof.CHALLENGE

    def __init__(self, rng: Random | None = None) -> None:
        super().__init__()
        self._rng = rng or secrets.SystemRandom()
        self._steps: list[Prompt] = []
        self._blinks = BlinkDetector()
        self._gazes = deque[float](maxlen=GAZE_FRAMES)
        self._resting: list[float] = []
        self._asked = self._next_prompt = self._deadline = math.inf

    def begin(self, time: float, failures: int = 0) -> None:
        if self._deadline == math.inf:
            glances = min(GLANCES + MORE_PER_FAILURE * failures, MOST_GLANCES)
            self._steps = [self._rng.choice((Prompt.LOOK_LEFT, Prompt.LOOK_RIGHT)) for _ in range(glances)]
            self._steps.insert(self._rng.randrange(glances + 1), Prompt.BLINK)
            self._rest(time)

    def interrupt(self, time: float) -> None:
        self.wrong, self.passed = self._deadline < math.inf, False

    def failure(self, time: float) -> bool:
        return self.wrong or time > self._deadline

    def watch(self, time: float, observation: Observation) -> None:
        if self._deadline == math.inf or self.passed or self.failure(time):
            return
        blinked, gaze = self._blinks.watch(time, observation), self._gaze(observation)
        if self.prompt is Prompt.BLINK and blinked:
            self._answered(time)
        elif gaze is None:
            return
        elif self.prompt is Prompt.LOOK_AHEAD:
            self._look_ahead(time, gaze)
        elif abs(shift := gaze - median(self._resting)) > GLANCE:
            if self.prompt is (Prompt.LOOK_LEFT if shift > 0 else Prompt.LOOK_RIGHT):
                self._answered(time)
            else:
                self.wrong = True

    def _gaze(self, observation: Observation) -> float | None:
        """Both eyes' mean, as a median over frames, and only while the lids are up."""
        angles = [eye.gaze[0] for eye in observation.pose.eyes if eye.gaze]
        if len(angles) < 2 or max(observation.eyes.closed) > SURELY_OPEN:
            return None
        self._gazes.append(sum(angles) / 2)
        return median(self._gazes) if len(self._gazes) == GAZE_FRAMES else None

    def _look_ahead(self, time: float, gaze: float) -> None:
        shift = abs(gaze - median(self._resting)) if self._resting else 0.0
        if self._next_prompt == math.inf:
            if shift < AHEAD:
                self.passed = not self._steps
                self._rest(time)
        elif shift > GLANCE:
            if self._asked < math.inf:
                self.wrong = True
            else:  # before the first prompt, the eyes may still be settling on the camera
                self._resting = [gaze]
        elif shift < AHEAD:
            self._resting = [*self._resting[-9:], gaze]
            if time >= self._next_prompt:
                self.prompt, self._asked, self._deadline = self._steps.pop(), time, time + LATEST

    def _rest(self, time: float) -> None:
        self._next_prompt = time + self._rng.uniform(*REST_SECONDS)
        self._deadline = self._next_prompt + LATEST

    def _answered(self, time: float) -> None:
        if time - self._asked >= SOONEST:
            self.prompt, self._next_prompt, self._deadline = Prompt.LOOK_AHEAD, math.inf, time + LATEST
        elif self.prompt is not Prompt.BLINK:  # a blink that was under way is no fault, and no answer
            self.wrong = True
