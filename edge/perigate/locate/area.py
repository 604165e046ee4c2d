"""Where a face must be to count as at the door."""

import math
from dataclasses import dataclass

from perigate.config import Config
from perigate.core.geometry import Axis

EYE_DISTANCE_METRES = 0.063
# In eye distances. It is more than a standing person sways, so that one on the boundary does not come and go.
AREA_SLACK = 0.2


@dataclass(frozen=True)
class Area:
    """As shares of the frame: the zone's left, top, right and bottom, and the least eye distance."""

    zone: tuple[float, float, float, float] = (0, 0, 1, 1)
    smallest: float = 0.0

    @classmethod
    def from_config(cls, config: Config) -> "Area":
        return cls.within(config.visits.furthest_metres or math.inf, config)

    @classmethod
    def within(cls, metres: float, config: Config) -> "Area":
        """The configured zone, up to this far from the camera."""
        view_metres = 2 * metres * math.tan(math.radians(config.camera.field_of_view) / 2)
        return cls(config.visits.zone, EYE_DISTANCE_METRES / view_metres)

    def holds(self, axis: Axis, shape: tuple[int, ...], slack: float = 0.0) -> bool:
        """`slack` is in eye distances."""
        x, y = axis.middle
        height, width = shape[:2]
        left, top, right, bottom = self.zone
        reach = slack * axis.length
        within_sides = left * width - reach <= x <= right * width + reach
        within_ends = top * height - reach <= y <= bottom * height + reach
        near_enough = axis.length + reach >= self.smallest * max(width, height)
        return within_sides and within_ends and near_enough


ANYWHERE = Area()
