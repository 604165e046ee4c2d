import os
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from perigate.capture.opening import open_source
from perigate.capture.pictures import decode_picture, encode_picture, read_picture, visible_entries
from perigate.core.errors import InputError
from perigate.identity.sameness import Verifier

NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def turned(picture, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=95)


SAVERS = {
    "phone.JPG": turned,
    "phone.webp": turned,
    "phone.png": turned,
    "grey.png": lambda picture, path: picture.convert("L").save(path),
    "alpha.png": lambda picture, path: picture.convert("RGBA").save(path),
    "palette.png": lambda picture, path: picture.quantize().save(path),
    "deep.png": lambda picture, path: cv2.imwrite(str(path), np.array(picture)[..., ::-1].astype(np.uint16) * 257),
    "deep.tif": lambda picture, path: cv2.imwrite(str(path), np.array(picture)[..., ::-1].astype(np.uint16) * 257),
    "cmyk.jpg": lambda picture, path: picture.convert("CMYK").save(path, quality=95),
    "cmyk.tiff": lambda picture, path: picture.convert("CMYK").save(path),
    "progressive.jpeg": lambda picture, path: picture.save(path, progressive=True, quality=95),
    "Zoë's 写真 1.BMP": lambda picture, path: picture.save(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_pictures_as_people_have_them_give_the_same_answer(tmp_path, member, bundle, pipeline, embedding, name):
    SAVERS[name](Image.fromarray(member[:400, :, ::-1]), tmp_path / name)
    clean, seen = (pipeline.analyse(image) for image in (member, read_picture(tmp_path / name)))
    assert seen.eyes.axis.offset_from(clean.eyes.axis) < 0.03
    templates = (embedding.describe(each.rois) for each in (seen, clean))
    assert Verifier.without_gallery(bundle).same_person(*templates, 1e-6)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".bmp", ".tif"])
@pytest.mark.parametrize("share", [0, 0.001, 0.6])
def test_a_file_that_is_cut_short_is_named(tmp_path, member, suffix, share):
    data = cv2.imencode(suffix, member)[1].tobytes()
    (tmp_path / f"cut{suffix}").write_bytes(data[: int(share * len(data))])
    with pytest.raises(InputError, match=f"cut{suffix}: "):
        read_picture(tmp_path / f"cut{suffix}")


def test_heic_is_named(tmp_path):
    (tmp_path / "a.HEIC").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0heicmif1" + bytes(99))
    with pytest.raises(InputError, match="HEIC cannot be read"):
        read_picture(tmp_path / "a.HEIC")


def png_header(width, height):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0), b"IDAT")
    body = b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + body


@pytest.mark.parametrize(
    ("size", "cause"),
    [
        ((9000, 9000), "megapixels"),
        ((12000, 12000), "megapixels"),
        ((60000, 60000), "megapixels"),
        ((1_100_000, 1), "one side"),
    ],
)
def test_a_huge_picture_is_refused_by_its_header(tmp_path, size, cause):
    (tmp_path / "huge.png").write_bytes(png_header(*size))
    with pytest.raises(InputError, match=cause):
        read_picture(tmp_path / "huge.png")


def test_a_huge_file_is_refused_unread(tmp_path):
    Image.fromarray(NOISE).save(tmp_path / "huge.jpg")
    os.truncate(tmp_path / "huge.jpg", 5 << 30)
    with pytest.raises(InputError, match="larger than 400 MB"):
        read_picture(tmp_path / "huge.jpg")


@pytest.mark.parametrize("shape", [(1, 1), (1, 32000), (32000, 1)])
def test_a_sliver_shows_no_eyes(tmp_path, pipeline, shape):
    Image.new("RGB", shape).save(tmp_path / "a.png")
    assert pipeline.analyse(read_picture(tmp_path / "a.png")) is None


def test_a_huge_crop_is_not_decoded():
    assert decode_picture(encode_picture(np.zeros((2100, 2100), np.uint8), ".jpg")) is None
    assert decode_picture(png_header(60000, 60000)) is None


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_pixels_are_those_that_opencv_gives(tmp_path, suffix):
    cv2.imwrite(str(tmp_path / f"a{suffix}"), NOISE)
    assert np.array_equal(read_picture(tmp_path / f"a{suffix}"), cv2.imread(str(tmp_path / f"a{suffix}")))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_16_bit_grey_keeps_its_levels(tmp_path, suffix):
    cv2.imwrite(str(tmp_path / f"a{suffix}"), NOISE[..., 0].astype(np.uint16) * 257)
    assert np.array_equal(read_picture(tmp_path / f"a{suffix}")[..., 2], NOISE[..., 0])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "AVIF", "TIFF"])
def test_every_orientation_is_turned_upright_whatever_the_file_is_named(tmp_path, kind, orientation):
    corner = Image.new("RGB", (64, 48))
    corner.paste("white", (0, 0, 32, 16))
    corner.getexif()[0x0112] = orientation
    corner.save(tmp_path / "IMG 12.05", kind, exif=corner.getexif().tobytes())
    with open_source(str(tmp_path / "IMG 12.05")) as source:
        (frame,) = source
    assert np.array_equal(frame.image > 128, np.array(ImageOps.exif_transpose(corner)) > 128)


def test_flaws_that_leave_the_pixels_whole_are_forgiven(tmp_path):
    picture = Image.fromarray(NOISE)
    picture.save(tmp_path / "whole.jpg")
    picture.save(tmp_path / "tags.jpg", exif=b"Exif\0\0junk")
    picture.save(tmp_path / "depth.jpg", "MPO", save_all=True, append_images=[picture])
    (tmp_path / "unended.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:-2])
    for name in ("tags.jpg", "depth.jpg", "unended.jpg"):
        with open_source(str(tmp_path / name)) as source:
            (frame,) = source
        assert np.array_equal(frame.image, read_picture(tmp_path / "whole.jpg"))
    picture.save(tmp_path / "profile.png", icc_profile=bytes(1_500_000))
    assert np.array_equal(read_picture(tmp_path / "profile.png"), NOISE[..., ::-1])


def test_folders_are_in_natural_order_without_hidden_files(tmp_path):
    for name in ("f10.jpg", "f9.jpg", "._f9.jpg", ".DS_Store"):
        (tmp_path / name).touch()
    assert [path.name for path in visible_entries(tmp_path)] == ["f9.jpg", "f10.jpg"]
