"""The classes, their colours, and label PNGs."""

import zlib
from enum import IntEnum
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from perigate.capture.pictures import open_picture
from perigate.core.arrays import Pixels
from perigate.core.errors import InputError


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
CHECKSUM_KEY = "perigate labels"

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
    """The file carries a checksum of its labels, which shows later whether anyone has corrected them."""
    picture = Image.fromarray(labels)
    picture.putpalette(PALETTE.tobytes())
    notes = PngInfo()
    notes.add_text(CHECKSUM_KEY, _checksum(picture))
    partial = path.with_name(f".{path.name}")  # half a file would pass for a corrected one
    picture.save(partial, "PNG", compress_level=1, pnginfo=notes)
    partial.replace(path)


def may_overwrite(path: Path, labels: Pixels) -> bool:
    """Whether nobody's work is lost by writing `labels` there."""
    if not path.exists() or path.stat().st_size == 0:
        return True
    try:
        with open_picture(path) as picture:
            if picture.mode != "P" or picture.getpalette() != PALETTE.ravel().tolist():
                return False
            untouched = picture.info.get(CHECKSUM_KEY) == _checksum(picture)
            return untouched or np.array_equal(np.asarray(picture), labels)
    except (InputError, OSError, SyntaxError, ValueError):
        return False


def _checksum(picture: Image.Image) -> str:
    return str(zlib.crc32(picture.tobytes()))
