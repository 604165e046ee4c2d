"""The classes, their colours, and label PNGs."""

from enum import IntEnum
from pathlib import Path

import numpy as np
from PIL import Image

from perigate.core.arrays import Pixels


class Label(IntEnum):
    SKIN = 0
    IRIS = 1
    SCLERA = 2
    EYELASHES = 3
    EYEBROWS = 4
    HAIR = 5
    GLASSES = 6
    BACKGROUND = 7


LABEL_COUNT = len(Label)
UNLABELLED = 255
LABELS_SUFFIX, OVERLAY_SUFFIX = ".labels.png", ".overlay.png"

PALETTE = np.full((256, 3), 255, np.uint8)  # R, G, B
PALETTE[:LABEL_COUNT] = [
    (222, 184, 150),
    (0, 200, 0),
    (0, 90, 255),
    (20, 20, 20),
    (255, 220, 0),
    (255, 105, 180),
    (90, 40, 160),
    (0, 200, 200),
]


def is_our_output(path: Path) -> bool:
    return path.name.lower().endswith((LABELS_SUFFIX, OVERLAY_SUFFIX))


def write_labels(labels: Pixels, path: Path) -> None:
    picture = Image.fromarray(labels)
    picture.putpalette(PALETTE.tobytes())
    picture.save(path, compress_level=1)
