"""What the locator knows of a pair of eyes."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from perigate.core.arrays import Floats
from perigate.core.geometry import Axis


class Landmark(IntEnum):
    OUTER = 0
    INNER = 1
    TOP = 2
    BOTTOM = 3
    IRIS = 4


def corner_midpoints(landmarks: Floats) -> Floats:
    """(side, landmark, xy) to (side, xy)."""
    midpoints: Floats = (landmarks[:, Landmark.OUTER] + landmarks[:, Landmark.INNER]) / 2
    return midpoints


@dataclass(frozen=True, eq=False)
class Eyes:
    """Landmarks as (side, landmark, xy) in the frame, and probabilities, of which the pairs are indexed by side."""

    landmarks: Floats
    presence: float = 1.0
    visible: tuple[float, float] = (1.0, 1.0)
    closed: tuple[float, float] = (0.0, 0.0)

    @cached_property
    def axis(self) -> Axis:
        return Axis.between(*corner_midpoints(self.landmarks))
