import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from perigate.capture.pictures import read_picture, visible_entries
from perigate.core.errors import InputError
from perigate.identity.sameness import Verifier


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


@pytest.mark.parametrize("side", [9000, 12000, 60000])
def test_a_huge_picture_is_refused_by_its_header(tmp_path, side):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0), b"IDAT")
    body = b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + body)
    with pytest.raises(InputError, match="megapixels"):
        read_picture(tmp_path / "huge.png")


def test_folders_are_in_natural_order_without_hidden_files(tmp_path):
    for name in ("f10.jpg", "f9.jpg", "._f9.jpg", ".DS_Store"):
        (tmp_path / name).touch()
    assert [path.name for path in visible_entries(tmp_path)] == ["f9.jpg", "f10.jpg"]
