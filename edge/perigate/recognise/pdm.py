"""The probabilistic deformation model: correlation filters on 6x6 patches, and a Gaussian MRF over their shifts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from perigate.core.arrays import Floats, Pixels
from perigate.core.kernel import kernel
from perigate.recognise.matcher import EyeMatcher
from perigate.recognise.roi import SIDE, Roi

GRID = 6
PATCHES, PATCH = GRID * GRID, SIDE // GRID
SHIFTS = np.arange(-8, 9, 2)
SHIFT_X, SHIFT_Y = (axis.ravel().astype(np.float32) for axis in np.meshgrid(SHIFTS, SHIFTS))
# Up, down, left and right of each patch; a patch at the edge stands in for the neighbour that it lacks, with no weight.
NEIGHBOURS = np.array(
    [
        [
            r * GRID + c if 0 <= r < GRID and 0 <= c < GRID else row * GRID + column
            for r, c in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1))
        ]
        for row in range(GRID)
        for column in range(GRID)
    ]
)
# The filter trades a sharp peak (0) against tolerance of noise (large).
NOISE_TOLERANCE = 1.0
SPECTRUM = (32, 32)
BLUR = 1.5
ROUNDS = 3
GALLERY_CHUNK = 128


@dataclass(frozen=True, eq=False)
class Deformation:
    """Given its neighbours' shifts, a patch's is Gaussian about their weighted sum.

    `weights` is (patch, neighbour), `variances` (patch,) in square pixels, and `evidence` the log-likelihood that one
    unit of correlation is worth.
    """

    weights: Floats
    variances: Floats
    evidence: float


def filters(region: Pixels) -> Floats:
    """An optimal trade-off filter for each patch of one picture, as unit rows (patch, pixel)."""
    patches = _smooth(region)[: GRID * PATCH, : GRID * PATCH].reshape(GRID, PATCH, GRID, PATCH).swapaxes(1, 2)
    spectra = np.fft.rfft2(patches - patches.mean(axis=(2, 3), keepdims=True), SPECTRUM)
    power = np.abs(spectra) ** 2
    taps = np.fft.irfft2(spectra / (power + NOISE_TOLERANCE * power.mean(axis=(2, 3), keepdims=True) + 1e-6), SPECTRUM)
    return _unit(taps[..., :PATCH, :PATCH].reshape(PATCHES, -1).astype(np.float32))


def windows(region: Pixels) -> Floats:
    """Each patch at each shift, as unit rows (patch, shift, pixel)."""
    views = sliding_window_view(np.pad(_smooth(region), SHIFTS[-1], mode="reflect"), (PATCH, PATCH))
    starts = np.arange(GRID)[:, None] * PATCH + SHIFTS + SHIFTS[-1]
    return _unit(views[starts[:, None, :, None], starts[None, :, None, :]].reshape(PATCHES, len(SHIFT_X), -1))


def _smooth(region: Pixels) -> Floats:
    """Shifts are tried two pixels apart, so a peak must be that wide."""
    return cv2.GaussianBlur(region.astype(np.float32), (0, 0), BLUR)


def _unit(rows: Floats) -> Floats:
    rows -= rows.mean(axis=-1, keepdims=True)
    rows /= np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None] + 1e-12
    return rows


def correlations(probes: Sequence[Pixels], gallery: Sequence[Pixels]) -> Iterator[tuple[int, slice, Floats]]:
    """For each probe and run of the gallery: correlation planes as (patch, gallery, shift)."""
    bank = np.stack([filters(region) for region in gallery], axis=1)
    for number, probe in enumerate(probes):
        shifted = windows(probe).swapaxes(1, 2)
        for first in range(0, len(gallery), GALLERY_CHUNK):
            entries = slice(first, first + GALLERY_CHUNK)
            yield number, entries, bank[:, entries] @ shifted


class DeformationMatcher(EyeMatcher[Pixels]):
    def __init__(self, region: int, deformation: Deformation) -> None:
        self.name, self._region, self._model = f"pdm-{region}", region, deformation

    def describe_eye(self, roi: Roi) -> Pixels:
        return roi.region(self._region)

    def compare_eyes(self, probes: Sequence[Pixels], gallery: Sequence[Pixels]) -> Floats:
        scores = np.empty((len(probes), len(gallery)))
        for probe, entries, planes in correlations(probes, gallery):
            scores[probe, entries] = self.patch_scores(planes).mean(axis=1)
        return scores

    def patch_scores(self, planes: Floats) -> Floats:
        """(gallery, patch): the correlation at each patch's most probable shift."""
        stiffness = 1 / (2 * self._model.variances * self._model.evidence)
        return _deform(planes, self._model.weights.astype(np.float32), stiffness.astype(np.float32))


@kernel
def _deform(planes: Floats, weights: Floats, stiffness: Floats) -> Floats:
    """Iterated conditional modes, from the best shift of the whole region."""
    count, shifts = planes.shape[1], planes.shape[2]
    out = np.empty((count, PATCHES), np.float32)
    xs, ys, total = np.empty(PATCHES, np.float32), np.empty(PATCHES, np.float32), np.empty(shifts, np.float32)
    for entry in range(count):
        total[:] = 0
        for patch in range(PATCHES):
            for shift in range(shifts):
                total[shift] += planes[patch, entry, shift]
        xs[:], ys[:] = SHIFT_X[total.argmax()], SHIFT_Y[total.argmax()]
        for _ in range(ROUNDS):
            for patch in range(PATCHES):
                x, y, plane = np.float32(0), np.float32(0), planes[patch, entry]
                for side in range(4):
                    x += weights[patch, side] * xs[NEIGHBOURS[patch, side]]
                    y += weights[patch, side] * ys[NEIGHBOURS[patch, side]]
                # A shift's number rides in its score's low byte, since a maximum vectorises and an argmax does not.
                packed = np.int32(-(2**31))
                for shift in range(shifts):
                    dx, dy = SHIFT_X[shift] - x, SHIFT_Y[shift] - y
                    posterior = max(plane[shift] - stiffness[patch] * (dx * dx + dy * dy), np.float32(-100))
                    packed = max(packed, np.int32(np.int32(posterior * np.float32(65536)) << 8 | shift))
                best = packed & 255
                xs[patch], ys[patch], out[entry, patch] = SHIFT_X[best], SHIFT_Y[best], plane[best]
    return out
