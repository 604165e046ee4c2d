"""Proposes pairs of eyes anywhere in a picture, with a small convolutional network over a pyramid."""

from dataclasses import dataclass

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.core.geometry import Axis, halve, to_grey
from perigate.core.network import Network

STRIDE = 8
# The eye distances that the network knows, in a level's pixels.
TYPICAL_DISTANCE, OCTAVES_EACH_WAY = 17.0, 0.65
# Its output per cell: a logit, the midpoint's offset in cells, and the axis in typical distances.
OUTPUTS = 5
BORDER, BORDER_GREY = 8, 128
# At this scale, eyes 40 px apart are at the small end of the network's range.
FINEST_SCALE = 0.32
SMALLEST_LEVEL = 10
PROPOSAL_LOGIT = -2.0
PROPOSALS_PER_LEVEL = 5


@dataclass(frozen=True, eq=False)
class Level:
    grey: Pixels
    scale: float

    @property
    def largest_face(self) -> float:
        """The longest eye distance that can be found here, in the picture's pixels."""
        return TYPICAL_DISTANCE * 2**OCTAVES_EACH_WAY / self.scale


@dataclass(frozen=True)
class Proposal:
    axis: Axis
    logit: float


def pyramid(image: Pixels, zoom: float = 1.0) -> list[Level]:
    """An octave apart, from the largest faces' level to the smallest's. `image` is `zoom` times the frame's size."""
    if min(image.shape[:2]) * FINEST_SCALE < SMALLEST_LEVEL:
        return []
    ratio = 2 * FINEST_SCALE
    levels = [Level(cv2.resize(halve(to_grey(image)), None, fx=ratio, fy=ratio), FINEST_SCALE * zoom)]
    while min(levels[-1].grey.shape) >= 2 * SMALLEST_LEVEL:
        levels.append(Level(halve(levels[-1].grey), levels[-1].scale / 2))
    return levels[::-1]


class Detector:
    def __init__(self, network: Network) -> None:
        self._network = network

    def propose(self, level: Level) -> list[Proposal]:
        padded = cv2.copyMakeBorder(
            level.grey, BORDER, BORDER, BORDER, BORDER, cv2.BORDER_CONSTANT, value=[BORDER_GREY]
        )
        return _peaks(self._network(padded[None, None].astype(np.float32))[0], level.scale)


def _peaks(cells: Floats, scale: float) -> list[Proposal]:
    logits = cells[0]
    rows, columns = np.nonzero((logits > PROPOSAL_LOGIT) & (logits == cv2.dilate(logits, np.ones((3, 3), np.uint8))))
    proposals = []
    for best in np.argsort(-logits[rows, columns])[:PROPOSALS_PER_LEVEL]:
        cell = np.array([columns[best], rows[best]])
        values = cells[:, rows[best], columns[best]]
        x, y = (((cell + values[1:3]) * STRIDE - BORDER + 0.5) / scale - 0.5).tolist()
        dx, dy = (values[3:5] * TYPICAL_DISTANCE / scale).tolist()
        proposals.append(Proposal(Axis((x, y), (dx, dy)), float(values[0])))
    return proposals
