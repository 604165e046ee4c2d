"""Trains the small network that tells from the strip how much of a person's template survives, and why not more."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from perigate.core.arrays import Floats, Pixels
from perigate.recognise.quality import CAUSES
from perigate_training.augment.hardships import HARDSHIPS
from perigate_training.embedding.spoilt import Spoilt
from perigate_training.fitting import Schedule, export, fit
from perigate_training.layers import convolutions


class QualityNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = convolutions((16, 2), (16, 2), (32, 2), (48, 2))
        self.head = nn.Sequential(
            nn.Flatten(), nn.Linear(48 * 3 * 7, 64), nn.ReLU(True), nn.Linear(64, 1 + len(CAUSES))
        )

    def forward(self, strips: Tensor) -> Tensor:
        # Not standardised, since how dark or washed out a picture is counts. The root keeps the detail of dark skin.
        output: Tensor = self.head(self.body((strips / 64).sqrt() - 1))
        return output.float()


def train_quality(spoilt: Spoilt, schedule: Schedule) -> bytes:
    torch.manual_seed(schedule.seed)
    model = QualityNetwork()
    names = np.array([[reason is cause for cause in CAUSES] for _, reason in HARDSHIPS.values()])
    targets = np.column_stack([spoilt.fidelity, spoilt.hardships @ names])

    def example(rng: np.random.Generator) -> tuple[Pixels, Floats]:
        number = rng.integers(len(targets))
        shifted = np.roll(spoilt.strips[number], rng.integers(-1, 2, 2), axis=(0, 1))
        return shifted[None, :, :: 1 if rng.random() < 0.5 else -1], targets[number]

    fit(model, lambda strips, wanted: _loss(model(strips), wanted), example, schedule)
    return export(model, (1, 1, *spoilt.strips.shape[1:]))


def _loss(output: Tensor, targets: Tensor) -> Tensor:
    fidelity = targets[:, 0]
    naming = functional.binary_cross_entropy_with_logits(output[:, 1:], targets[:, 1:], reduction="none").mean(dim=1)
    return functional.smooth_l1_loss(output[:, 0], fidelity, beta=0.1) + 0.3 * (naming * (1 - fidelity)).mean()
