"""Runs every kernel once, so that the first visitor does not wait for the compiler."""

import numpy as np

from perigate.locate.eyes import Eyes
from perigate.pipeline import Observation, Pipeline

RIGHT_EYE = np.array([(70.0, 100), (120, 100), (95, 92), (95, 108), (95, 100)])


def warm_up(pipeline: Pipeline) -> Observation:
    image = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    pipeline.locator.find(image)
    return pipeline.observe(image, Eyes(np.array([RIGHT_EYE, RIGHT_EYE * (-1, 1) + (320, 0)])))
