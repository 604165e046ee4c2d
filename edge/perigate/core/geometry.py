"""Face coordinates, and cutting level windows out of a frame.

Face coordinates have their origin between the eyes and the eye distance as their unit. x points to the subject's left
(the picture's right) and y to the chin.
"""

import math
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels, Point

# Bilinear sampling aliases when it steps further than this, so the source is halved first.
LONGEST_STEP = 1.6


class Side(IntEnum):
    """Indexes every pair, in the order in which the eyes appear in a picture."""

    RIGHT = 0
    LEFT = 1

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Window:
    """A level crop: its size, its pixels per face unit, and the pixel at which the origin lies."""

    width: int
    height: int
    unit: float
    origin: Point

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def from_face(self) -> Floats:
        return np.array([[self.unit, 0, self.origin[0]], [0, self.unit, self.origin[1]]], float)


@dataclass(frozen=True)
class Axis:
    """Face coordinates laid on a picture: their origin, and the vector that is one unit along x."""

    middle: Point
    across: Point

    @classmethod
    def between(cls, first: Floats, second: Floats) -> "Axis":
        (x0, y0), (x1, y1) = first.tolist(), second.tolist()
        return cls(((x0 + x1) / 2, (y0 + y1) / 2), (x1 - x0, y1 - y0))

    @property
    def length(self) -> float:
        return math.hypot(*self.across)

    @property
    def from_face(self) -> Floats:
        (x, y), (dx, dy) = self.middle, self.across
        return np.array([[dx, -dy, x], [dy, dx, y]], float)

    def place(self, window: Window) -> Floats:
        """The 2x3 matrix from the window's pixels to the picture's."""
        a, b = self.across[0] / window.unit, self.across[1] / window.unit
        (x, y), (u, v) = self.middle, window.origin
        return np.array([[a, -b, x - a * u + b * v], [b, a, y - b * u - a * v]])

    def offset_from(self, other: "Axis") -> float:
        """How far the further eye lies from its place on `other`, in that axis's units."""
        shift = complex(*self.middle) - complex(*other.middle)
        turn = (complex(*self.across) - complex(*other.across)) / 2
        return max(abs(shift + turn), abs(shift - turn)) / other.length


def transform(matrix: Floats, points: Floats) -> Floats:
    moved: Floats = points @ matrix[:, :2].T + matrix[:, 2]
    return moved


def invert(matrix: Floats) -> Floats:
    return cv2.invertAffineTransform(matrix)


def compose(outer: Floats, inner: Floats) -> Floats:
    """The matrix that applies `inner` first."""
    both: Floats = outer[:, :2] @ inner
    both[:, 2] += outer[:, 2]
    return both


def to_grey(image: Pixels) -> Pixels:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def halve(image: Pixels) -> Pixels:
    """Average 2x2 blocks. An odd last row or column is dropped."""
    height, width = image.shape[0] // 2, image.shape[1] // 2
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def cut(image: Pixels, placement: Floats, size: tuple[int, int], *, grey: bool = False) -> Pixels:
    """Sample a window whose pixels `placement` maps into `image`. Beyond the picture, its edge is repeated."""
    (a, b, x), (c, d, y) = placement.tolist()
    step = math.sqrt(abs(a * d - b * c))
    left, right = _span(x, a * size[0], b * size[1], 2 * step, image.shape[1])
    top, bottom = _span(y, c * size[0], d * size[1], 2 * step, image.shape[0])
    part = image[top:bottom, left:right]
    if grey:
        part = to_grey(part)
    factor = 1
    while step > LONGEST_STEP * factor and min(part.shape[:2]) >= 2:
        part, factor = halve(part), 2 * factor
    centre = (factor - 1) / 2
    local = np.array([[a, b, x - left - centre], [c, d, y - top - centre]]) / factor
    return cv2.warpAffine(
        part, local, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE
    )


def _span(start: float, first: float, second: float, margin: float, limit: int) -> tuple[int, int]:
    """The indices, never none, that a parallelogram with these two edges covers along one axis."""
    low = min(max(int(start + min(first, 0) + min(second, 0) - margin - 1), 0), limit - 1)
    return low, min(max(int(start + max(first, 0) + max(second, 0) + margin + 2), low + 1), limit)
