"""Reading and writing picture files, and telling them from videos."""

import io
import re
import struct
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from perigate.core.addresses import public_name
from perigate.core.arrays import Pixels
from perigate.core.errors import InputError

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")
# A JPEG or TIFF can hold several pictures too, but those are previews, depth maps or pages.
ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
# HEIC and JPEG XL are listed so that they get a message, instead of being passed over.
UNREADABLE_SUFFIXES = {".heic": "HEIC", ".heif": "HEIC", ".hif": "HEIC", ".jxl": "JPEG XL"}
PICTURE_SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
    *UNREADABLE_SUFFIXES,
}
VIDEO_SUFFIXES = {
    *(".3g2", ".3gp", ".asf", ".avi", ".dav", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg"),
    *(".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv"),
    *(".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg", ".y4m"),
}
MOST_MEGAPIXELS = 64
LONGEST_SIDE = 32_000  # OpenCV's warps count pixels in 16 bits
MOST_MEGABYTES = 400  # the largest picture, in 16 bits and not compressed
MOST_CROP_MEGAPIXELS = 4
# The JPEG decoder reads a little ahead, so it would refuse a whole picture that lacks only its end marker.
READ_AHEAD = bytes(16)
# By the EXIF orientation tag.
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# What Pillow's readers raise for a damaged file.
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, IndexError, TypeError, struct.error)

# What Pillow warns of in a header, damage or size, gets a message of our own.
warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin)")
# Colour profiles outgrow Pillow's own limit of 1 MB.
PngImagePlugin.MAX_TEXT_CHUNK = 16 << 20


def is_picture(path: Path) -> bool:
    """By its suffix, or by its content if the suffix says nothing."""
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return True
    if is_video(path) or not path.is_file():
        return False
    try:
        with open_picture(path):
            return True
    except InputError:
        return False


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def is_still(path: Path) -> bool:
    """A picture that is no animation. One that is damaged counts, so that reading it says what is wrong."""
    if not is_picture(path):
        return False
    try:
        with open_picture(path) as picture:
            return not (picture.format in ANIMATED_FORMATS and getattr(picture, "is_animated", False))
    except (InputError, *DAMAGE):
        return True


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, less hidden files, with frame9 before frame10."""
    try:
        paths = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name))


def check_size(name: object, width: int, height: int) -> None:
    if width * height > MOST_MEGAPIXELS * 1e6:
        raise InputError(f"{name}: larger than {MOST_MEGAPIXELS} megapixels")
    if max(width, height) > LONGEST_SIDE:
        raise InputError(f"{name}: longer than {LONGEST_SIDE} pixels on one side")


def open_picture(path: Path) -> Image.Image:
    """Read the header alone, so that a picture of any size is refused at no cost."""
    try:
        if path.stat().st_size > MOST_MEGABYTES * 1e6:
            raise InputError(f"{path}: larger than {MOST_MEGABYTES} MB")
        picture = Image.open(path, formats=FORMATS)
    except Image.DecompressionBombError:
        raise InputError(f"{path}: larger than {MOST_MEGAPIXELS} megapixels") from None
    except UnidentifiedImageError as error:
        if kind := UNREADABLE_SUFFIXES.get(path.suffix.lower()):
            raise InputError(f"{path}: {kind} cannot be read; export it as JPEG") from error
        raise InputError(f"{path}: empty, or not a JPEG, PNG, WebP, AVIF, TIFF, GIF or BMP picture") from error
    except FileNotFoundError as error:
        raise InputError(f"{public_name(str(path))}: {error.strerror}") from None
    except DAMAGE as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or 'damaged or cut short'}") from error
    try:
        check_size(path, *picture.size)
    except InputError:
        picture.close()
        raise
    return picture


def read_picture(path: Path) -> Pixels:
    """The picture as 8-bit B, G, R, turned upright by its EXIF tag."""
    with open_picture(path) as header:
        image = decode_picture(path.read_bytes(), MOST_MEGAPIXELS)
    if image is None:
        raise InputError(f"{path}: damaged or cut short, or a kind of {header.format} that cannot be read")
    return image


def decode_picture(data: bytes, most_megapixels: float = MOST_CROP_MEGAPIXELS) -> Pixels | None:
    """None if it is damaged, or if its header says that it is too large. The default suits a gallery's crops."""
    try:
        with Image.open(io.BytesIO(data + READ_AHEAD), formats=FORMATS) as picture:
            if picture.width * picture.height > most_megapixels * 1e6 or max(picture.size) > LONGEST_SIDE:
                return None
            picture.load()
            return _as_bgr(_upright(picture))
    except (Image.DecompressionBombError, *DAMAGE):
        return None


def _upright(picture: Image.Image) -> Image.Image:
    """Pillow's exif_transpose writes the tags out again, which fails on those of many cameras."""
    try:
        turn = UPRIGHT.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    except DAMAGE:  # the pixels are whole all the same
        return picture
    return picture if turn is None else picture.transpose(turn)


def _as_bgr(picture: Image.Image) -> Pixels:
    if picture.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    colour = picture if picture.mode == "RGB" else picture.convert("RGB")
    return cv2.cvtColor(np.asarray(colour), cv2.COLOR_RGB2BGR)


def encode_picture(image: Pixels, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, image)[1].tobytes()
