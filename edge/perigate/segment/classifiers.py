"""Posteriors (eq. 4) for every pixel of a strip, from the fused classifiers.

Most of a strip is plain skin. So every fourth pixel is classified first, then every second, then the rest, and a pixel
whose coarser neighbours surely agree takes their answer.
"""

import numpy as np

from perigate.core.arrays import Floats, Integers, Pixels
from perigate.core.kernel import kernel
from perigate.core.network import Network
from perigate.segment.features import Features, FeatureSet
from perigate.segment.labels import LABEL_COUNT, Label
from perigate.segment.strip import HEIGHT, WIDTH, Strip

STEPS = (4, 2, 1)
SURE = 0.7  # on held-out people, IoU is the same as when every pixel is classified
# The outlines of these are smooth, so between them the last step interpolates. Any other label that is this likely
# calls for every pixel.
BROAD = sum(1 << label for label in (Label.SKIN, Label.EYEBROWS, Label.HAIR, Label.BACKGROUND))
POSSIBLE = 0.25
# A pixel's unary cost is 1 - posterior. All costs are 16-bit integers in these units, which doubles the SIMD lanes.
UNIT_COST = 256


class PixelClassifiers:
    def __init__(self, network: Network, feature_set: FeatureSet, sure: float = SURE) -> None:
        self._network = network
        self._features = Features(feature_set)
        self._sure = sure
        self._verdicts = np.zeros((HEIGHT, WIDTH), np.uint8)
        self._wanted = np.zeros(HEIGHT * WIDTH, np.int32)
        self._by_pixel = np.zeros((HEIGHT * WIDTH, LABEL_COUNT), np.int16)
        self._costs = np.zeros((HEIGHT, LABEL_COUNT, WIDTH), np.int16)

    def costs(self, strip: Strip) -> Integers:
        """Unary costs as (row, label, column). The next call overwrites them."""
        self._features.prepare(strip)
        for step in STEPS:
            unsettled = _inherit(step, step == STEPS[0], self._verdicts, self._by_pixel, self._wanted)
            if unsettled:
                wanted = self._wanted[:unsettled]
                posteriors = self._network(self._features.at(wanted))
                _store(posteriors, wanted, self._sure, self._verdicts.reshape(-1), self._by_pixel)
        _put_columns_innermost(self._by_pixel.reshape(HEIGHT, -1), self._costs)
        return self._costs


@kernel
def _inherit(step: int, coarsest: bool, verdicts: Pixels, costs: Integers, wanted: Integers) -> int:
    """Settle the pixels of this step that can be settled. List the others in `wanted`, and count them."""
    count = 0
    coarser = -(2 * step)  # as a mask, it rounds down to the grid of the step before
    last_row, last_column = (HEIGHT - 1) & coarser, (WIDTH - 1) & coarser
    whole = costs.view(np.int64)  # a pixel's eight costs move as two words
    for row in range(0, HEIGHT, step):
        above = row & coarser
        below = min((row + step) & coarser, last_row)
        upper, lower, own = verdicts[above], verdicts[below], verdicts[row]
        on_coarser_row = row == above and not coarsest
        for column in range(step if on_coarser_row else 0, WIDTH, 2 * step if on_coarser_row else step):
            left = np.uint32(column & coarser)
            right = np.uint32(min((column + step) & coarser, last_column))
            pixel = np.uint32(row * WIDTH + column)
            labels = upper[left] | upper[right] | lower[left] | lower[right]
            parent, last = np.uint32(above * WIDTH + left), np.uint32(below * WIDTH + right)
            one_label = labels & (labels - 1) == 0
            if not coarsest and one_label:
                own[np.uint32(column)] = labels
                whole[pixel, 0], whole[pixel, 1] = whole[parent, 0], whole[parent, 1]
            elif step == 1 and labels & ~BROAD == 0:
                others = np.uint32(above * WIDTH + right), np.uint32(below * WIDTH + left)
                for label in range(LABEL_COUNT):
                    costs[pixel, label] = (
                        costs[parent, label]
                        + costs[last, label]
                        + costs[others[0], label]
                        + costs[others[1], label]
                        + 2
                    ) >> 2
            else:
                wanted[count] = pixel
                count += 1
    return count


@kernel
def _store(posteriors: Floats, pixels: Integers, sure: float, verdicts: Pixels, costs: Integers) -> None:
    """A verdict is a set of labels as bits: the one that is sure, or else several."""
    doubt = BROAD if sure < 1 else 255
    for n in range(len(pixels)):
        pixel = np.uint32(pixels[n])
        possible, certain = 0, 0
        for label in range(LABEL_COUNT):
            costs[pixel, label] = np.int16(np.float32(UNIT_COST + 0.5) - np.float32(UNIT_COST) * posteriors[label, n])
            possible |= (posteriors[label, n] > POSSIBLE) << label
            certain |= (posteriors[label, n] > sure) << label
        verdicts[pixel] = certain or possible | doubt


@kernel
def _put_columns_innermost(by_pixel: Integers, out: Integers) -> None:
    for row in range(HEIGHT):
        source, target = by_pixel[row], out[row].reshape(-1)
        for column in range(WIDTH):
            for label in range(LABEL_COUNT):
                target[label * WIDTH + column] = source[column * LABEL_COUNT + label]
