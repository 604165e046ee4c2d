"""m-SIFT, as Smereka and Kumar (2013) score it in section 3.2."""

from collections.abc import Sequence

import numpy as np

from perigate.core.arrays import Floats
from perigate.core.kernel import kernel
from perigate.recognise.matcher import EyeMatcher
from perigate.recognise.roi import Roi
from perigate.recognise.sift import Keypoints, find_keypoints, matches

# Real distances never repeat, so their mode is taken over bins. Those of unit SIFT descriptors run from 0 to 2.
BIN_WIDTH, BINS = 0.1, 20
NO_MATCHES = -2.0


class ModifiedSift(EyeMatcher[Keypoints]):
    def __init__(self, region: int) -> None:
        self.name, self._region = f"msift-{region}", region

    def describe_eye(self, roi: Roi) -> Keypoints:
        return find_keypoints(roi.region(self._region))

    def compare_eyes(self, probes: Sequence[Keypoints], gallery: Sequence[Keypoints]) -> Floats:
        scores = np.empty((len(probes), len(gallery)))
        for probe, entries, distances in matches(probes, gallery):
            scores[probe, entries] = score(distances)
        return scores

    def straighten(self, scores: Floats) -> Floats:
        straight: Floats = -np.log(-scores)
        return straight


@kernel
def score(distances: Floats) -> Floats:
    """Minus the mode of each row's matched distances, over their number."""
    scores, counts = np.full(len(distances), NO_MATCHES), np.empty(BINS, np.int64)
    for entry in range(len(distances)):
        counts[:] = 0
        for distance in distances[entry]:
            if distance >= 0:
                counts[min(int(distance / BIN_WIDTH), BINS - 1)] += 1
        if counts.sum():
            scores[entry] = -(counts.argmax() + 0.5) * BIN_WIDTH / counts.sum()
    return scores
