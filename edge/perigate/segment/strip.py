"""The level 200x75 strip in which segmentation is done."""

from dataclasses import dataclass

from perigate.core.arrays import Floats, Pixels
from perigate.core.geometry import Window, cut, invert, transform
from perigate.locate.eyes import Eyes

WIDTH, HEIGHT = 200, 75
STRIP = Window(WIDTH, HEIGHT, unit=88, origin=(99.5, 50))
# Features look this far beyond the strip.
MARGIN = 12
PADDED = Window(
    WIDTH + 2 * MARGIN, HEIGHT + 2 * MARGIN, STRIP.unit, (STRIP.origin[0] + MARGIN, STRIP.origin[1] + MARGIN)
)


@dataclass(frozen=True, eq=False)
class Strip:
    """The colour pixels with their margin, and the landmarks in the pixels of the strip proper."""

    padded: Pixels
    landmarks: Floats
    eyes: Eyes


def cut_strip(image: Pixels, eyes: Eyes) -> Strip:
    landmarks = transform(invert(eyes.axis.place(STRIP)), eyes.landmarks)
    return Strip(cut(image, eyes.axis.place(PADDED), PADDED.size), landmarks, eyes)
