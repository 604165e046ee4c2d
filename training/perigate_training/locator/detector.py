"""Trains the network that proposes pairs of eyes."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from perigate.core.arrays import Floats
from perigate.core.geometry import Window
from perigate.locate.detector import BORDER_GREY, OCTAVES_EACH_WAY, STRIDE, TYPICAL_DISTANCE
from perigate.locate.eyes import Eyes
from perigate_training.augment.camera import photograph
from perigate_training.fitting import Schedule, export, fit, read_weights, recover
from perigate_training.locator.networks import DetectorNetwork
from perigate_training.locator.scenes import Scenes, grey_surround, random_axis

PATCH = Window(64, 64, unit=TYPICAL_DISTANCE, origin=(31.5, 31.5))
LARGEST_ROLL = np.radians(38)
# In cells from the midpoint: nearer ones must fire, further ones must not, and those between are free.
FIRES_WITHIN, SILENT_BEYOND = 0.75, 1.3
CELLS = np.mgrid[: PATCH.height // STRIDE, : PATCH.width // STRIDE][::-1]


def train_detector(scenes: Scenes, schedule: Schedule) -> bytes:
    torch.manual_seed(schedule.seed)
    model = DetectorNetwork()
    if schedule.base:
        recover(model, read_weights(schedule.base))
    fit(model, lambda pictures, targets: _loss(model(pictures), targets), lambda c: _example(scenes, c), schedule)
    return export(model, (1, 1, 96, 128), free_axes=(2, 3))


def _example(scenes: Scenes, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A patch, and per cell: the distance to the midpoint, then what the network should say of it."""
    targets = np.full((5, *CELLS.shape[1:]), 2 * SILENT_BEYOND, np.float32)
    kind = rng.random()
    if kind < 0.2:
        return photograph(scenes.background(PATCH, rng), rng)[None], targets
    roll = rng.uniform(-LARGEST_ROLL, LARGEST_ROLL) * (1 if rng.random() < 0.5 else 0.3)
    if kind < 0.28:  # parts of a face that is too large for this level
        axis = random_axis(rng.uniform(-30, 70, 2), TYPICAL_DISTANCE * rng.uniform(2.6, 6), roll)
        return photograph(scenes.face(PATCH, axis, rng, None).canvas.image, rng)[None], targets
    length = TYPICAL_DISTANCE * 2 ** rng.uniform(-OCTAVES_EACH_WAY, OCTAVES_EACH_WAY)
    axis = random_axis(rng.uniform((12, 6), (52, 52)), length, roll)
    plain = grey_surround(PATCH, BORDER_GREY * rng.uniform(0.5, 1.8))
    surround = None if kind < 0.45 else plain if kind < 0.65 else scenes.background(PATCH, rng)
    view = scenes.face(PATCH, axis, rng, surround)
    truth = Eyes(view.landmarks).axis
    targets[1:3] = np.reshape(truth.middle, (2, 1, 1)) / STRIDE - CELLS
    targets[3:5] = np.reshape(truth.across, (2, 1, 1)) / TYPICAL_DISTANCE
    targets[0] = np.hypot(targets[1], targets[2])
    return photograph(view.canvas.image, rng, softest=1.3)[None], targets


def _loss(cells: Tensor, targets: Tensor) -> Tensor:
    fires, near = targets[:, 0] < FIRES_WITHIN, targets[:, 0] < SILENT_BEYOND
    entropy = functional.binary_cross_entropy_with_logits(cells[:, 0], fires.float(), reduction="none")
    focal = entropy * (1 - torch.exp(-entropy))
    error = (cells[:, 1:] - targets[:, 1:]).abs()
    placing = error[:, :2].sum(dim=1) + 2 * error[:, 2:].sum(dim=1)
    return ((focal * (fires | ~near)).sum() + 0.5 * (placing * near * (0.3 + fires)).sum()) / fires.sum().clamp(min=1)
