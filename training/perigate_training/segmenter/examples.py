"""Labelled pictures, and the varied strips that the segmenter learns from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.core.geometry import Side, Window, compose, cut, invert, to_grey, transform
from perigate.locate.eyes import Eyes
from perigate.locate.locator import Locator
from perigate.segment.labels import UNLABELLED, Label
from perigate.segment.strip import STRIP, Strip, cut_strip
from perigate.simulation.eyelids import close_eye
from perigate_training.augment import wear
from perigate_training.augment.camera import photograph
from perigate_training.augment.canvas import Canvas, oval
from perigate_training.augment.gaze import turn_eyes
from perigate_training.locator.scenes import random_axis

CROP = Window(384, 192, unit=128, origin=(191.5, 115))
WARDROBE: wear.Wardrobe = {wear.mask: 0.3, wear.hood: 0.08, wear.cap: 0.07, wear.goggles: 0.04}
DONOR_HAIR_SHARE = 0.12


@dataclass(frozen=True, eq=False)
class Example:
    """A picture and its labels, cut to CROP so that size does not matter."""

    path: Path
    person: str
    image: Pixels
    labels: Pixels
    landmarks: Floats
    original_landmarks: Floats  # in the file's own pixels

    @classmethod
    def cut_from(cls, path: Path, person: str, image: Pixels, labels: Pixels, eyes: Eyes) -> "Example":
        placement = eyes.axis.place(CROP)
        if image.shape[1::-1] == CROP.size and abs(eyes.axis.length / CROP.unit - 1) < 0.1:
            return cls(path, person, image, labels, eyes.landmarks, eyes.landmarks)  # resampling would only blur it
        landmarks = transform(invert(placement), eyes.landmarks)
        return cls(
            path,
            person,
            cut(image, placement, CROP.size),
            _cut_labels(labels, placement, CROP.size),
            landmarks,
            eyes.landmarks,
        )


def _cut_labels(labels: Pixels, placement: Floats, size: tuple[int, int]) -> Pixels:
    return cv2.warpAffine(
        labels, placement, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP, borderValue=[UNLABELLED]
    )


def strips(
    examples: list[Example], locator: Locator, copies: int, rng: np.random.Generator
) -> Iterator[tuple[Strip, Pixels]]:
    """Strips with their true labels. They are cut where the locator puts the eyes, so they carry its error."""
    donors = [example for example in examples if np.mean(example.labels == Label.HAIR) > DONOR_HAIR_SHARE]
    for example in examples:
        for copy in range(copies):
            varied = _vary(example, donors, rng) if copy % 3 else example
            truth = Eyes(varied.landmarks).axis
            roll = float(np.arctan2(truth.across[1], truth.across[0]))
            guess = random_axis(truth.middle + rng.normal(0, 2, 2), truth.length, roll)
            eyes = locator.settle(varied.image, guess)
            if eyes and eyes.axis.offset_from(truth) < 0.2:
                yield cut_strip(varied.image, eyes), _cut_labels(varied.labels, eyes.axis.place(STRIP), STRIP.size)


def _vary(example: Example, donors: list[Example], rng: np.random.Generator) -> Example:
    image, labels, landmarks = example.image.copy(), example.labels.copy(), example.landmarks.copy()
    if rng.random() < 0.5:
        image, labels = cv2.flip(image, 1), cv2.flip(labels, 1)
        landmarks = landmarks[::-1] * (-1, 1) + (CROP.width - 1, 0)
    if rng.random() < 0.05:
        for side in Side:
            close_eye(image, landmarks[side], rng)
        labels[np.isin(labels, (Label.IRIS, Label.SCLERA, Label.EYELASHES))] = Label.SKIN
    elif rng.random() < 0.15:
        turn_eyes(image, landmarks, rng.uniform(-30, 30), labels)
    canvas = Canvas(image.astype(np.float32), Eyes(landmarks).axis.from_face, rng, labels)
    if donors and rng.random() < 0.35:
        _borrow_hair(canvas, donors[rng.integers(len(donors))])
    wear.dress(canvas, {wear.glasses: 0.0 if (labels == Label.GLASSES).any() else 0.12, **WARDROBE})
    if rng.random() < 0.03:
        wear.patch(canvas, rng.choice((-0.5, 0.5)))
    image = photograph(canvas.image, rng, harshness=rng.uniform(0.2, 1), softest=3.2)
    if rng.random() < 0.12:
        image = cv2.cvtColor(to_grey(image), cv2.COLOR_GRAY2BGR)
    return replace(example, image=image, labels=labels, landmarks=landmarks)


def _borrow_hair(canvas: Canvas, donor: Example) -> None:
    """Few people's hair reaches the strip, so another's is drawn further in and further down."""
    uniform, mirror = canvas.rng.uniform, canvas.rng.choice((-1, 1))
    inward = np.array([[mirror * uniform(0.72, 1), 0, uniform(-0.15, 0.15)], [0, uniform(0.8, 1), uniform(0, 0.3)]])
    placement = compose(compose(canvas.from_face, inward), invert(Eyes(donor.landmarks).axis.from_face))
    hair, pixels = (
        cv2.warpAffine(layer.astype(np.float32), placement, CROP.size, borderMode=cv2.BORDER_REPLICATE)
        for layer in (donor.labels == Label.HAIR, donor.image)
    )
    eyes = canvas.area(oval((-0.5, 0), 0.3, 0.15), oval((0.5, 0), 0.3, 0.15))
    exposure = float(canvas.image[90:140, 130:250].mean() / (donor.image[90:140, 130:250].mean() + 1))
    canvas.paint(cv2.blur(hair * (1 - eyes), (5, 5)), pixels * exposure**0.7, Label.HAIR)
