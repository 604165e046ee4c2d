"""Trains the network that places landmarks and rejects the detector's mistakes."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from perigate.core.arrays import Floats, Pixels
from perigate.core.geometry import Axis, compose, cut, invert, transform
from perigate.locate.detector import Detector, pyramid
from perigate.locate.refiner import COORDINATES, LOGITS, WINDOW
from perigate_training.augment import wear
from perigate_training.augment.camera import photograph
from perigate_training.augment.canvas import Canvas
from perigate_training.fitting import Schedule, export, fit, read_weights, recover
from perigate_training.locator.networks import RefinerNetwork
from perigate_training.locator.scenes import WARDROBE, Scenes, grey_surround, openness, random_axis

# The index's lids are unsure between these two ratios of height to width.
CLOSED_BELOW, OPEN_ABOVE = 0.08, 0.16
UNKNOWN = -1.0
MISTAKE_BEYOND = 0.6
Mistake = tuple[Pixels, Axis]


def train_refiner(scenes: Scenes, detector: Detector, schedule: Schedule) -> bytes:
    torch.manual_seed(schedule.seed)
    levelled = [transform(invert(face.eyes.axis.place(WINDOW)), face.landmarks) for face in scenes.faces]
    model = RefinerNetwork(torch.tensor(np.mean(levelled, axis=0), dtype=torch.float32))
    if schedule.base:
        recover(model, read_weights(schedule.base))
    mistakes = _mine(scenes, detector, np.random.default_rng(schedule.seed))

    def example(rng: np.random.Generator) -> tuple[Floats, Floats]:
        return _eyes(scenes, rng) if rng.random() < 0.76 else _no_eyes(scenes, mistakes, rng)

    fit(model, lambda pictures, targets: _loss(model(pictures), targets), example, schedule)
    return export(model, (1, 1, WINDOW.height, WINDOW.width))


def _mine(scenes: Scenes, detector: Detector, rng: np.random.Generator) -> list[Mistake]:
    """What the detector takes for eyes, in turned and enlarged backgrounds and elsewhere in portraits."""
    mistakes = []
    for original in scenes.backgrounds:
        for turn in range(16):
            zoom = rng.uniform(1, 3)
            image = np.rot90(original if turn % 8 < 4 else original.T, turn).copy()
            image = image if turn < 12 else 255 - image
            for level in map(detector.propose, pyramid(cv2.resize(image, None, fx=zoom, fy=zoom))):
                mistakes += [
                    (image, Axis.between(*transform(a.axis.from_face, np.array([(-0.5, 0), (0.5, 0)])) / zoom))
                    for a in level
                ]
    for face, image in zip(scenes.faces, scenes.portraits, strict=True):
        for level in map(detector.propose, pyramid(image)):
            mistakes += [(image, a.axis) for a in level if a.axis.offset_from(face.eyes.axis) > MISTAKE_BEYOND]
    return mistakes


def _guess(rng: np.random.Generator, spread: float) -> Axis:
    """Where the eyes really are in a window that was cut from a guess."""
    x, y, scale, roll = spread * rng.normal(0, (0.09, 0.08, 0.13, 0.12)).clip(-0.25, 0.25)
    return random_axis(WINDOW.origin + WINDOW.unit * np.array([x, y]), WINDOW.unit * float(np.exp(scale)), roll)


def _eyes(scenes: Scenes, rng: np.random.Generator) -> tuple[Floats, Floats]:
    kind = rng.random()
    surround = (
        None
        if kind < 0.8
        else scenes.background(WINDOW, rng)
        if kind < 0.92
        else grey_surround(WINDOW, rng.uniform(0, 255))
    )
    view = scenes.face(WINDOW, _guess(rng, 1.0 if rng.random() < 0.45 else 0.3), rng, surround)
    ratio = openness(view.landmarks)
    closed = np.where(
        (view.visible == 0) | ((ratio > CLOSED_BELOW) & (ratio < OPEN_ABOVE)), UNKNOWN, ratio < OPEN_ABOVE
    )
    targets = np.concatenate([view.landmarks.ravel(), [1], view.visible, closed])
    return photograph(view.canvas.image, rng, harshness=rng.uniform(0.3, 1.1))[None], targets


def _no_eyes(scenes: Scenes, mistakes: list[Mistake], rng: np.random.Generator) -> tuple[Floats, Floats]:
    kind = rng.random()
    if kind < 0.6 and mistakes:
        image, axis = mistakes[rng.integers(len(mistakes))]
        placement = compose(axis.from_face, invert(_guess(rng, 0.6).from_face))
        picture = cut(image, placement, WINDOW.size).astype(np.float32)
    elif kind < 0.82:
        canvas = Canvas(scenes.background(WINDOW, rng), _guess(rng, 1).from_face, rng)
        wear.dress(canvas, WARDROBE)  # so that goggles alone are not a face
        picture = canvas.image
    else:
        away = np.exp(1j * rng.uniform(0, 2 * np.pi)) * rng.uniform(0.7, 1.6) * WINDOW.unit
        axis = random_axis(
            np.array([away.real, away.imag]) + WINDOW.origin,
            WINDOW.unit * rng.uniform(0.7, 2.5),
            rng.normal(0, 0.3),
        )
        picture = scenes.face(WINDOW, axis, rng, None).canvas.image
    targets = np.full(COORDINATES + LOGITS, UNKNOWN)
    targets[COORDINATES] = 0
    return photograph(picture, rng)[None], targets


def _loss(output: Tensor, targets: Tensor) -> Tensor:
    states = targets[:, COORDINATES:]
    distances = (output - targets)[:, :COORDINATES].reshape(len(output), -1, 2).square().sum(dim=2).add(0.05).sqrt()
    entropy = functional.binary_cross_entropy_with_logits(
        output[:, COORDINATES:], states.clamp(min=0), reduction="none"
    )
    weights = torch.tensor([2.0, 0.5, 0.5, 0.5, 0.5]) * (states != UNKNOWN)
    return (distances.mean(dim=1) * states[:, 0] + (entropy * weights).sum(dim=1)).mean()
