"""A picture to draw on in face coordinates, with its labels kept in step."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.core.geometry import transform
from perigate.segment.labels import Label

SUBPIXEL_BITS = 4
NOISE_SIDE = 512


@cache
def _noise(blur: float) -> Floats:
    white = np.random.default_rng(0).standard_normal((NOISE_SIDE, NOISE_SIDE), np.float32)
    smooth = cv2.GaussianBlur(white, (0, 0), blur) if blur else white
    unit: Floats = smooth / smooth.std()
    return unit


def noise(shape: tuple[int, ...], blur: float, rng: np.random.Generator) -> Floats:
    """Smooth noise of unit deviation that broadcasts against a picture of this shape."""
    height, width = min(shape[0], NOISE_SIDE), min(shape[1], NOISE_SIDE)
    top, left = int(rng.random() * (NOISE_SIDE - height)), int(rng.random() * (NOISE_SIDE - width))
    patch = _noise(blur)[top : top + height, left : left + width]
    if patch.shape != shape[:2]:
        patch = cv2.resize(patch, (shape[1], shape[0]))
    return patch if len(shape) == 2 else patch[..., None]


def oval(centre: tuple[float, float], half_width: float, half_height: float, squareness: float = 2.0) -> Floats:
    """A superellipse: 2 is an ellipse, and higher values have tighter corners."""
    angles = np.linspace(0, 2 * np.pi, 28, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    outline: Floats = np.sign(circle) * np.abs(circle) ** (2 / squareness) * (half_width, half_height) + centre
    return outline


@dataclass
class Canvas:
    """`image` is float32, grey or colour, from 0 to 255. `from_face` maps face coordinates to its pixels."""

    image: Floats
    from_face: Floats
    rng: np.random.Generator
    labels: Pixels | None = None

    def area(self, *outlines: Floats) -> Floats:
        """The coverage of filled outlines. One inside another is a hole."""
        coverage = np.zeros(self.image.shape[:2], np.uint8)
        cv2.fillPoly(coverage, self._to_pixels(outlines), 255, cv2.LINE_AA, SUBPIXEL_BITS)
        return coverage * np.float32(1 / 255)

    def stroke(self, lines: list[Floats], width: float, *, closed: bool = False) -> Floats:
        pixels = width * float(np.hypot(*self.from_face[:, 0]))
        coverage = np.zeros(self.image.shape[:2], np.uint8)
        cv2.polylines(coverage, self._to_pixels(lines), closed, 255, max(1, int(pixels)), cv2.LINE_AA, SUBPIXEL_BITS)
        return coverage * np.float32(min(1.0, pixels) / 255)

    def paint(self, coverage: Floats, colour: Floats | float, label: Label | None = None) -> None:
        self.image += (coverage if self.image.ndim == 2 else coverage[..., None]) * (colour - self.image)
        if label is not None and self.labels is not None:
            self.labels[coverage > 0.5] = label

    def _to_pixels(self, outlines: list[Floats] | tuple[Floats, ...]) -> list[Floats]:
        return [(transform(self.from_face, points) * 2**SUBPIXEL_BITS).astype(np.int32) for points in outlines]
