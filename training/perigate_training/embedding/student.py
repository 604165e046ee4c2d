"""The network that the device runs: the teacher's own layers, shown only the band of the eyes."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from perigate.core.arrays import Floats, Pixels
from perigate.core.geometry import invert, transform
from perigate.recognise.embedding import BAND
from perigate_training.embedding.resnet import CHANNELS, LOCAL_BLOCKS, FaceResNet
from perigate_training.fitting import as_batch, half_precision

# The face coordinates of each pixel of the band.
POINTS = transform(invert(BAND.from_face), np.dstack(np.meshgrid(np.arange(BAND.width), np.arange(BAND.height))))
# In eye distances: what a gallery's crops reach, sideways and up, and the upper edge of a mask.
WIDEST, HIGHEST, MASK_LINE, FADE = 1.37, 0.84, 0.3, 0.04
# After the local blocks a whole face is 8 x 8 cells, of which the band is the top rows.
CELLS, BAND_ROWS = 8, 3
# One more row of cells is computed from blank pixels, since the eyes would else lie at the edge of every layer.
CELL_PIXELS, ROWS = 16, BAND_ROWS + 1
CELL_VALUES = CHANNELS[LOCAL_BLOCKS] * BAND_ROWS * CELLS
# The teacher's 128 values vary in only this many directions.
IDENTITY_SIZE = 76
DETAIL_SIZE = 180
# Chosen on `tune` people and those set aside: more helps on one camera, and hurts across poses.
DETAIL_SHARE = 0.25
# A band that is darker than this about the eyes is brightened to it, since the teacher saw few dim pictures.
DIMMEST, MOST_GAIN = 70.0, 8.0
EYES = np.s_[..., 34:58, 30:117]
BATCH = 64


def _stencil() -> Floats:
    x, y = np.abs(POINTS[..., 0]), POINTS[..., 1]
    inside = np.minimum.reduce([WIDEST - x, HIGHEST + y, MASK_LINE - y])
    stencil: Floats = np.clip(inside / FADE, 0, 1).astype(np.float32)
    return stencil


class Student(nn.Module):
    """A template has two parts: the teacher's vector as far as the band tells it, and the band's own local detail."""

    stencil: Tensor

    def __init__(self, face: FaceResNet) -> None:
        super().__init__()
        self.face = face
        self.face.head = nn.Linear(CHANNELS[-1], IDENTITY_SIZE)
        # Stands in for the nose, the mouth and the chin.
        self.lower_face = nn.Parameter(torch.zeros(1, CHANNELS[LOCAL_BLOCKS], CELLS - ROWS, CELLS))
        self.detail = nn.Linear(CELL_VALUES, DETAIL_SIZE).requires_grad_(False)
        self.register_buffer("stencil", torch.from_numpy(_stencil()))

    def cells(self, bands: Tensor) -> Tensor:
        brightness = bands[EYES].mean(dim=(1, 2, 3), keepdim=True)
        gain = (DIMMEST / (brightness + 1)).clamp(1.0, MOST_GAIN)
        centred = self.face.centre((bands * gain).clamp(max=255.0)) * self.stencil
        return self.face.describe_parts(functional.pad(centred, (0, 0, 0, CELL_PIXELS)))

    def identity(self, cells: Tensor) -> Tensor:
        lower_face = self.lower_face.to(cells.dtype).expand(cells.shape[0], -1, -1, -1)
        whole = torch.cat([cells, lower_face], dim=2)
        return self.face.describe_whole(whole.contiguous(memory_format=torch.channels_last) if self.training else whole)

    def parts(self, bands: Tensor) -> tuple[Tensor, Tensor]:
        """The identity vector and the flattened cells, each of unit length and summed with the mirror image's."""
        cells = self.cells(torch.cat([bands, bands.flip(3)]))
        identities = self.identity(cells).reshape(2, -1, IDENTITY_SIZE).sum(dim=0)
        flat = cells[:, :, :BAND_ROWS].float().reshape(2, -1, CELL_VALUES).sum(dim=0)
        return functional.normalize(identities), functional.normalize(flat)

    def join(self, identities: Tensor, cells: Tensor) -> Tensor:
        detail = functional.normalize(self.detail(cells).float())
        return torch.cat([identities * (1 - DETAIL_SHARE) ** 0.5, detail * DETAIL_SHARE**0.5], dim=1)

    def forward(self, bands: Tensor) -> Tensor:
        return self.join(*self.parts(bands))


def describe_parts(student: Student, bands: Pixels) -> tuple[Tensor, Tensor]:
    with torch.no_grad(), half_precision():
        parts = [student.parts(as_batch(bands[start : start + BATCH])) for start in range(0, len(bands), BATCH)]
    identities, cells = zip(*parts, strict=True)
    return torch.cat(identities), torch.cat(cells)


def describe(student: Student, bands: Pixels) -> Floats:
    return student.join(*describe_parts(student, bands)).numpy()
