"""Feature vectors for chosen pixels of a strip. Training and the device both come through here."""

from enum import StrEnum

import numpy as np

from perigate.core.arrays import Integers, Pixels
from perigate.core.kernel import kernel
from perigate.segment import extended_features, paper_features
from perigate.segment.paper_features import ROW, SIZE, PaperFeatures
from perigate.segment.strip import HEIGHT, MARGIN, PADDED, WIDTH, Strip

ALL_PIXELS = np.arange(HEIGHT * WIDTH, dtype=np.int32)


class FeatureSet(StrEnum):
    PAPER = "paper"
    EXTENDED = "extended"


class Features:
    """`prepare` a strip, then ask for vectors `at` its pixels."""

    def __init__(self, feature_set: FeatureSet) -> None:
        self._extended = feature_set is FeatureSet.EXTENDED
        planes = paper_features.NAMES + (extended_features.PLANES if self._extended else ())
        taps = [(plane, 0, 0) for plane in planes]
        if self._extended:
            taps += extended_features.NEIGHBOURS
        self.names = [f"{plane}{out:+}{down:+}" if out or down else plane for plane, out, down in taps]
        self._stack = np.zeros((len(planes), PADDED.height, PADDED.width), np.uint8)
        self._planes = dict(zip(planes, self._stack, strict=True))
        # Offsets into the flat stack, for each side of the face: outward is left on one and right on the other.
        self._offsets = np.array(
            [[planes.index(plane) * SIZE + down * ROW + sign * out for plane, out, down in taps] for sign in (-1, 1)],
            np.int32,
        )
        self._paper = PaperFeatures()
        self._scratch = np.zeros((4, PADDED.width), np.float32)
        self._vectors = np.zeros((HEIGHT * WIDTH, len(taps)), np.uint8)

    def prepare(self, strip: Strip) -> None:
        pixels = extended_features.balance(strip.padded) if self._extended else strip.padded
        self._paper.fill(pixels, self._stack.reshape(-1, SIZE))
        if self._extended:
            extended_features.fill(strip, pixels, self._planes, self._stack[len(paper_features.NAMES) :], self._scratch)

    def at(self, pixels: Integers) -> Pixels:
        """(pixel, feature) for int32 indices into the flat strip. The next call overwrites the result."""
        _gather(self._stack.reshape(-1), self._offsets, pixels, self._vectors)
        return self._vectors[: len(pixels)]


@kernel
def _gather(stack: Pixels, offsets: Integers, pixels: Integers, out: Pixels) -> None:
    for n in range(len(pixels)):
        row, column = divmod(pixels[n], WIDTH)
        at = (row + MARGIN) * ROW + column + MARGIN
        side_offsets = offsets[column // (WIDTH // 2)]
        vector = out[n]
        for feature in range(len(side_offsets)):
            vector[feature] = stack[np.uint32(at + side_offsets[feature])]
