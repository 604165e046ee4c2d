"""The locator's two networks."""

import torch
from torch import Tensor, nn

from perigate.locate import detector, refiner
from perigate_training.fitting import standardise
from perigate_training.layers import convolutions


class DetectorNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = convolutions((16, 2), (32, 2), (32, 1), (48, 2), (48, 1), (48, 1))
        self.head = nn.Conv2d(48, detector.OUTPUTS, 1)
        # Nearly every cell is empty, and most faces are level.
        self.head.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 1, 0]))

    def forward(self, pictures: Tensor) -> Tensor:
        # In logarithms, a change of exposure is an offset, which a convolution can ignore.
        cells: Tensor = self.head(self.body(torch.log((pictures + 8) / (detector.BORDER_GREY + 8))))
        return cells.float()


class RefinerNetwork(nn.Module):
    typical: Tensor

    def __init__(self, typical_landmarks: Tensor) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolutions((16, 2), (32, 2), (32, 1), (64, 2), (64, 1), (64, 2)),
            nn.Flatten(),
            nn.Linear(64 * 4 * 7, 192, bias=False),
            nn.BatchNorm1d(192),
            nn.ReLU(True),
        )
        self.head = nn.Linear(192, refiner.COORDINATES + refiner.LOGITS)
        self.register_buffer("typical", torch.cat([typical_landmarks.flatten(), torch.zeros(refiner.LOGITS)]))

    def forward(self, pictures: Tensor) -> Tensor:
        features = self.body(standardise(pictures))
        with torch.autocast("cpu", enabled=False):  # half precision is too coarse for coordinates
            output: Tensor = self.head(features.float()) * 2 + self.typical
        return output
