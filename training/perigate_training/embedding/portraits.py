"""The faces that the embedding learns from, cut level about the eyes that the device's own locator finds."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from perigate.bundle import Bundle
from perigate.capture.pictures import read_picture
from perigate.core.arrays import Floats, Pixels
from perigate.core.errors import InputError, SetupError
from perigate.core.geometry import Window, cut, invert, transform
from perigate.core.workers import in_parallel
from perigate.locate.eyes import Eyes, Landmark
from perigate.pipeline import Pipeline
from perigate.recognise.quality import sharpness
from perigate_training.augment.spectacles import Spectacles, take_off
from perigate_training.data.photographs import Photograph

log = logging.getLogger(__name__)
# The band, with room to turn and shift it.
CROP = Window(208, 112, unit=64, origin=(103.5, 66))
# A head counts as frontal while the logarithm of the ratio of its eyes' widths is less than this.
FRONTAL_WIDTHS = 0.13
REPORT_EVERY = 5000

# From a picture and its eyes to what the student should say of them, or None if that cannot be told.
Describe = Callable[[Pixels, Eyes], Floats | None]


@dataclass(frozen=True, eq=False)
class Portrait:
    """`eyes` are in the photograph, and `spectacles` in the crop."""

    photograph: Photograph
    eyes: Eyes
    crop: Pixels
    target: Floats
    frontal: bool
    sharpness: float
    spectacles: Spectacles | None


def cut_portraits(photographs: Sequence[Photograph], bundle: Bundle, describe: Describe) -> list[Portrait]:
    """Pictures without two eyes, such as profiles, are left out."""
    portraits = []
    results = in_parallel(lambda: Pipeline(bundle), partial(_cut_portrait, describe), photographs)
    for done, result in enumerate(results, 1):
        if isinstance(result, InputError):
            raise SetupError(str(result))
        if result:
            portraits.append(result)
        if done % REPORT_EVERY == 0 or done == len(photographs):
            log.info("embedding: read %d of %d pictures, and can use %d", done, len(photographs), len(portraits))
    return portraits


def _cut_portrait(describe: Describe, pipeline: Pipeline, photograph: Photograph) -> Portrait | None:
    image = read_picture(photograph.path)
    eyes = pipeline.locator.find(image)
    if eyes is None or (target := describe(image, eyes)) is None:
        return None
    placement = eyes.axis.place(CROP)
    crop = cut(image, placement, CROP.size)
    seen = pipeline.observe(crop, Eyes(transform(invert(placement), eyes.landmarks)))
    right, left = np.linalg.norm(eyes.landmarks[:, Landmark.OUTER] - eyes.landmarks[:, Landmark.INNER], axis=1)
    frontal = bool(abs(np.log(right / left)) < FRONTAL_WIDTHS)
    return Portrait(photograph, eyes, crop, target, frontal, sharpness(seen.grey), take_off(seen))
