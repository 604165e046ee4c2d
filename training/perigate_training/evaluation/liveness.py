"""Simulated people and recordings that answer the challenge, with gaze shifts and blinks drawn on a real face."""

from collections.abc import Callable
from random import Random

import numpy as np

from perigate.core.arrays import Pixels
from perigate.core.vocabulary import Prompt
from perigate.liveness.challenge import ChallengeCheck
from perigate.locate.eyes import Eyes
from perigate.pipeline import Observation
from perigate.simulation.eyelids import close_eye
from perigate_training.augment.gaze import shift_gaze

FRAME_RATE = 30
GLANCE_DEGREES = 28
BLINK_FRAMES = 4
# From the prompts so far, one per frame, to what the eyes do now.
Answerer = Callable[[list[Prompt]], Prompt]


def draw_answers(image: Pixels, eyes: Eyes) -> dict[Prompt, Pixels]:
    shut = image.copy()
    for landmarks in eyes.landmarks.copy():
        close_eye(shut, landmarks, np.random.default_rng(0))
    left, right = (shift_gaze(image, eyes, sign * GLANCE_DEGREES) for sign in (1, -1))
    return {Prompt.LOOK_AHEAD: image, Prompt.LOOK_LEFT: left, Prompt.LOOK_RIGHT: right, Prompt.BLINK: shut}


def obedient(prompts: list[Prompt], delay: int = 12) -> Prompt:
    """Does as asked, 0.4 s later."""
    seen = [Prompt.LOOK_AHEAD] * (delay + BLINK_FRAMES + 1) + prompts
    blinked = seen[-1 - delay] is seen[-1 - delay - BLINK_FRAMES] is Prompt.BLINK
    return Prompt.LOOK_AHEAD if blinked else seen[-1 - delay]


def contrary(prompts: list[Prompt]) -> Prompt:
    answer = obedient(prompts)
    return {Prompt.LOOK_LEFT: Prompt.LOOK_RIGHT, Prompt.LOOK_RIGHT: Prompt.LOOK_LEFT}.get(answer, answer)


def replaying(recording: list[Prompt]) -> Answerer:
    return lambda prompts: recording[len(prompts) % len(recording)]


def challenge(
    views: dict[Prompt, Observation], answer: Answerer, seed: int, failures: int = 0
) -> tuple[bool, list[Prompt]]:
    """Whether the check was passed, and what the eyes did in each frame."""
    check, prompts, done = ChallengeCheck(Random(seed)), list[Prompt](), list[Prompt]()
    check.begin(0, failures)
    while not (check.passed or check.failure(len(done) / FRAME_RATE)):
        done.append(answer(prompts))
        check.watch(len(prompts) / FRAME_RATE, views[done[-1]])
        prompts.append(check.prompt)
    return check.passed, done
