"""Where a face must be to count as at the door."""

import math
from dataclasses import dataclass

from perigate.config import Config
from perigate.core.geometry import Axis

EYE_DISTANCE_METRES = 0.063


@dataclass(frozen=True)
class Area:
    """As shares of the frame: the zone's left, top, right and bottom, and the least eye distance."""

    zone: tuple[float, float, float, float] = (0, 0, 1, 1)
    smallest: float = 0.0

    @classmethod
    def from_config(cls, config: Config) -> "Area":
        metres = config.visits.furthest_metres or math.inf
        return cls(
            config.visits.zone,
            EYE_DISTANCE_METRES / (2 * metres * math.tan(math.radians(config.camera.field_of_view) / 2)),
        )

    def holds(self, axis: Axis, shape: tuple[int, ...], slack: float = 0.0) -> bool:
        """`slack` is in eye distances. It keeps someone on the boundary from coming and going."""
        (x, y), (height, width), reach = axis.middle, shape[:2], slack * axis.length
        left, top, right, bottom = self.zone
        inside = (
            left * width - reach <= x <= right * width + reach and top * height - reach <= y <= bottom * height + reach
        )
        return inside and axis.length + reach >= self.smallest * max(width, height)


ANYWHERE = Area()
