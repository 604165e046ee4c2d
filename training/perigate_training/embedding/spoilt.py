"""Good portraits that are spoilt on purpose, and what that does to their templates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perigate.core.arrays import Floats, Integers, Mask, Pixels
from perigate.core.geometry import compose, cut, halve, invert
from perigate.segment.strip import STRIP
from perigate_training.augment import wear
from perigate_training.augment.camera import photograph
from perigate_training.augment.canvas import Canvas
from perigate_training.augment.hardships import HARDSHIPS
from perigate_training.embedding.portraits import CROP, Portrait
from perigate_training.embedding.student import Student, describe
from perigate_training.embedding.views import plain_band

COPIES = 3
# What is worn at a door every day, and so is no loss. Both the good picture and its spoilt copies have it.
EVERYDAY: wear.Wardrobe = {wear.mask: 0.5, wear.hood: 0.1, wear.goggles: 0.05}
# Real spectacles are everyday wear too, unless their lenses leave the eyes darker than this share of the skin.
LEAST_LENS_BRIGHTNESS = 0.55
LENSES, FOREHEAD = np.s_[60:73, 56:152], np.s_[30:42, 80:128]


@dataclass(frozen=True, eq=False)
class Spoilt:
    """One row per copy. `hardships` says which of HARDSHIPS it had, and `fidelity` is its cosine with the good one."""

    sources: Integers
    hardships: Mask
    strips: Pixels
    templates: Floats
    fidelity: Floats


def spoil(student: Student, portraits: Sequence[Portrait], count: int, rng: np.random.Generator) -> Spoilt:
    """Of about `count` copies, made from the sharper half of the portraits."""
    middling = np.median([portrait.sharpness for portrait in portraits])
    good = [n for n, portrait in enumerate(portraits) if portrait.sharpness >= middling and _eyes_show(portrait)]
    sources = rng.choice(good, -(-count // COPIES))
    odds = np.array([probability for probability, _ in HARDSHIPS.values()])
    hardships = rng.random((len(sources), COPIES, len(odds))) < odds
    originals, bands, strips = [], [], []
    for source, choices in zip(sources, hardships, strict=True):
        canvas = Canvas(portraits[source].crop.astype(np.float32), CROP.from_face, rng)
        wear.dress(canvas, EVERYDAY)
        original = photograph(canvas.image, rng, harshness=0.4 * rng.random(), softest=1.1)
        originals.append(plain_band(original))
        for chosen in choices:
            copy = _suffer(original, chosen, rng)
            bands.append(plain_band(copy))
            strips.append(halve(cut(copy, compose(CROP.from_face, invert(STRIP.from_face)), STRIP.size, grey=True)))
    templates = describe(student, np.array(bands))
    fidelity = (templates * describe(student, np.array(originals)).repeat(COPIES, axis=0)).sum(axis=1)
    return Spoilt(sources.repeat(COPIES), hardships.reshape(-1, len(odds)), np.array(strips), templates, fidelity)


def _eyes_show(portrait: Portrait) -> bool:
    return bool(portrait.crop[LENSES].mean() >= LEAST_LENS_BRIGHTNESS * portrait.crop[FOREHEAD].mean())


def _suffer(crop: Pixels, chosen: Mask, rng: np.random.Generator) -> Pixels:
    canvas = Canvas(crop.astype(np.float32), CROP.from_face, rng)
    for hardship, suffered in zip(HARDSHIPS, chosen, strict=True):
        if suffered:
            hardship(canvas)
    return canvas.image.clip(0, 255).astype(np.uint8)
