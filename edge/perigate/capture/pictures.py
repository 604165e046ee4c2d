"""Reading and writing picture files."""

import re
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from perigate.core.arrays import Pixels
from perigate.core.errors import InputError

# HEIC and AVIF are listed so that they get a message, instead of being passed over.
PICTURE_SUFFIXES = {
    ".avif",
    ".bmp",
    ".gif",
    ".heic",
    ".heif",
    ".jfif",
    ".jpeg",
    ".jpg",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}
VIDEO_SUFFIXES = {".avi", ".h264", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm"}
MOST_MEGAPIXELS = 64

# What Pillow warns of in a header, damage or size, gets a message of our own.
warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin)")


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, less hidden files, with frame9 before frame10."""
    try:
        paths = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name))


def open_picture(path: Path) -> Image.Image:
    """Read the header alone, so that a picture of any size is refused at no cost."""
    too_large = InputError(f"{path}: larger than {MOST_MEGAPIXELS} megapixels")
    try:
        picture = Image.open(path)
    except Image.DecompressionBombError:
        raise too_large from None
    except (UnidentifiedImageError, ValueError) as error:
        heic = path.suffix.lower() in (".heic", ".heif")
        cause = (
            "HEIC cannot be read; export it as JPEG" if heic else "empty, or not a JPEG, PNG, WebP, TIFF or BMP picture"
        )
        raise InputError(f"{path}: {cause}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or 'damaged or cut short'}") from error
    if picture.width * picture.height > MOST_MEGAPIXELS * 1e6:
        picture.close()
        raise too_large
    return picture


def read_picture(path: Path) -> Pixels:
    """The picture as 8-bit B, G, R, turned upright by its EXIF tag."""
    with open_picture(path) as picture:
        image = _decode_webp(picture) if picture.format == "WEBP" else decode_picture(path.read_bytes())
    if image is None:
        raise InputError(f"{path}: damaged or cut short, or a kind of {path.suffix[1:].upper()} that cannot be read")
    return image


def _decode_webp(picture: Image.Image) -> Pixels | None:
    """OpenCV 4.11, which Bookworm holds us to, passes over a WebP's EXIF tag."""
    try:
        return cv2.cvtColor(np.asarray(ImageOps.exif_transpose(picture).convert("RGB")), cv2.COLOR_RGB2BGR)
    except OSError:
        return None


def decode_picture(data: bytes) -> Pixels | None:
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if data else None


def encode_picture(image: Pixels, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, image)[1].tobytes()
