"""dlib's face ResNet (King 2017) in torch, with each affine layer folded into the convolution before it."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

VECTOR_SIZE = 128
# The channels of the stem, then of each residual block. A block that changes them halves the size, as does the last.
CHANNELS = (32, *[32] * 3, *[64] * 4, *[128] * 3, *[256] * 4)
# Up to this block a cell describes its own part of the face. The later ones see the whole.
LOCAL_BLOCKS = 10
MEAN_BGR = (104.298, 117.001, 122.782)


class Block(nn.Module):
    def __init__(self, before: int, after: int, *, halves: bool) -> None:
        super().__init__()
        self.halves = halves
        self.first = nn.Conv2d(before, after, 3, stride=2 if halves else 1, padding=0 if halves else 1)
        self.second = nn.Conv2d(after, after, 3, padding=1)

    def forward(self, cells: Tensor) -> Tensor:
        change = self.second(self.first(cells).relu_())
        if not self.halves:
            return (cells + change).relu_()  # type: ignore[no-any-return]
        shortcut = functional.avg_pool2d(cells, 2)
        size = (change.shape[1], *shortcut.shape[2:])
        return (_padded(shortcut, size) + _padded(change, size)).relu_()


def _padded(cells: Tensor, size: tuple[int, ...]) -> Tensor:
    """dlib adds tensors of unlike sizes as if the smaller went on in zeros."""
    channels, rows, columns = (wanted - present for wanted, present in zip(size, cells.shape[1:], strict=True))
    return functional.pad(cells, (0, columns, 0, rows, 0, channels)) if channels or rows or columns else cells


class FaceResNet(nn.Module):
    """Takes (picture, colour, 150, 150), as B, G, R from 0 to 255."""

    mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(MEAN_BGR).reshape(3, 1, 1))
        self.stem = nn.Conv2d(3, CHANNELS[0], 7, stride=2)
        blocks = [Block(before, after, halves=before != after) for before, after in pairwise(CHANNELS[:-1])]
        self.local = nn.Sequential(*blocks[:LOCAL_BLOCKS])
        self.whole = nn.Sequential(*blocks[LOCAL_BLOCKS:], Block(*CHANNELS[-2:], halves=True))
        self.head = nn.Linear(CHANNELS[-1], VECTOR_SIZE)

    def centre(self, pictures: Tensor) -> Tensor:
        return (pictures - self.mean) / 256

    def describe_parts(self, centred: Tensor) -> Tensor:
        cells: Tensor = self.local(functional.max_pool2d(self.stem(centred), 3, 2).relu_())
        return cells

    def describe_whole(self, cells: Tensor) -> Tensor:
        features = self.whole(cells).float().mean(dim=(2, 3))
        with torch.autocast("cpu", enabled=False):  # all faces share a large mean, which half precision would blur
            vectors: Tensor = self.head(features)
        return vectors

    def forward(self, pictures: Tensor) -> Tensor:
        return self.describe_whole(self.describe_parts(self.centre(pictures)))
