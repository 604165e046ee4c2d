"""Park's matcher: LBP, HOG and SIFT on the masked ROI, fused by score."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.core.geometry import to_grey
from perigate.core.kernel import kernel
from perigate.recognise.matcher import EyeMatcher
from perigate.recognise.roi import MIDDLE, REGION_WIDTHS, SIDE, Roi
from perigate.recognise.sift import Keypoints, find_keypoints, matches

CELL = 16
CELLS = SIDE // CELL
ORIENTATIONS = 8
LBP_RADIUS = 2
RING_X, RING_Y = (LBP_RADIUS * np.array(steps) for steps in ([-1, 0, 1, 1, 1, 0, -1, -1], [-1, -1, -1, 0, 1, 1, 1, 0]))
_UNIFORM = np.array([(code ^ (code >> 1 | (code & 1) << 7)).bit_count() <= 2 for code in range(256)])
# Each of the 58 patterns with at most two changes has a bin, and the rest share one.
PATTERN_BINS = np.where(_UNIFORM, np.cumsum(_UNIFORM), 0)
PATTERNS = 59
LEAST_OWN_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class ParkEye:
    """Histograms have unit length in each usable cell, and are zero in the others."""

    lbp: Floats
    hog: Floats
    usable: Floats
    keypoints: Keypoints


class Park(EyeMatcher[ParkEye]):
    """`weights` are for the LBP, HOG and SIFT scores."""

    def __init__(self, region: int, weights: Sequence[float]) -> None:
        self.name, self._weights = f"park-{region}", np.array(weights)
        self._zoom = cv2.getRotationMatrix2D((MIDDLE, MIDDLE), 0, REGION_WIDTHS[1] / REGION_WIDTHS[region])

    def describe_eye(self, roi: Roi) -> ParkEye:
        grey = cv2.warpAffine(to_grey(roi.image), self._zoom, (SIDE, SIDE))
        mask = cv2.warpAffine(roi.mask, self._zoom, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
        lbp, hog = histograms(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.2), mask)
        usable = lbp.sum(axis=1) >= LEAST_OWN_SHARE * CELL * CELL
        # After a square root, a dot product of histograms is their Bhattacharyya coefficient.
        lbp, hog = (
            np.sqrt(cells / (cells.sum(axis=1, keepdims=True) + 1e-6)) * usable[:, None] for cells in (lbp, hog)
        )
        own = grey[mask > 0]
        levels = np.searchsorted(np.sort(own), np.arange(256)) * 255 // max(len(own), 1)
        equalised = np.where(mask > 0, cv2.LUT(grey, levels.astype(np.uint8)), 128).astype(np.uint8)
        return ParkEye(lbp.ravel(), hog.ravel(), usable.astype(np.float32), find_keypoints(equalised, mask))

    def compare_eyes(self, probes: Sequence[ParkEye], gallery: Sequence[ParkEye]) -> Floats:
        scores: Floats = self.separate_scores(probes, gallery) @ self._weights
        return scores

    @staticmethod
    def separate_scores(probes: Sequence[ParkEye], gallery: Sequence[ParkEye]) -> Floats:
        """(probe, gallery, [LBP, HOG, SIFT]). Histograms are compared in the cells that both can use."""
        lbp, hog, shared = (
            np.array([getattr(eye, part) for eye in probes]) @ np.array([getattr(eye, part) for eye in gallery]).T
            for part in ("lbp", "hog", "usable")
        )
        sift = np.empty(shared.shape)
        for probe, entries, distances in matches([eye.keypoints for eye in probes], [eye.keypoints for eye in gallery]):
            sift[probe, entries] = np.sqrt((distances >= 0).sum(axis=1))
        # The half cell keeps a pair with little in common from scoring well by rng.
        return np.dstack([lbp / (shared + 0.5), hog / (shared + 0.5), sift])


@kernel
def histograms(grey: Floats, mask: Pixels) -> tuple[Floats, Floats]:
    """Per cell, over the mask: counts of uniform local binary patterns, and gradient magnitude by direction."""
    lbp, hog = np.zeros((CELLS * CELLS, PATTERNS), np.float32), np.zeros((CELLS * CELLS, ORIENTATIONS), np.float32)
    for y in range(LBP_RADIUS, SIDE - LBP_RADIUS):
        for x in range(LBP_RADIUS, SIDE - LBP_RADIUS):
            if mask[y, x]:
                cell, code = y // CELL * CELLS + x // CELL, 0
                for bit in range(8):
                    code |= (grey[y + RING_Y[bit], x + RING_X[bit]] >= grey[y, x]) << bit
                lbp[cell, PATTERN_BINS[code]] += 1
                dx, dy = grey[y, x + 1] - grey[y, x - 1], grey[y + 1, x] - grey[y - 1, x]
                direction, magnitude = (np.arctan2(dy, dx) / (2 * np.pi) + 1) * ORIENTATIONS, np.sqrt(dx * dx + dy * dy)
                lower = int(direction)
                hog[cell, lower % ORIENTATIONS] += magnitude * (1 + lower - direction)
                hog[cell, (lower + 1) % ORIENTATIONS] += magnitude * (direction - lower)
    return lbp, hog
