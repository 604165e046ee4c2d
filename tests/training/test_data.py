import cv2
import numpy as np
import pytest
from PIL import Image

from perigate.core.errors import InputError, SetupError
from perigate.core.geometry import Side
from perigate.segment.labels import PALETTE, write_labels
from perigate_training.data.identities import read_portraits
from perigate_training.data.label_files import eyes_from_labels, read_labels
from perigate_training.data.labelled import list_entries, load_labelled
from perigate_training.data.table import read_table

LABELS = np.repeat(np.array([[0, 1, 2, 3, 4, 5, 6, 7, 255]], np.uint8), 9, axis=0)
SAVERS = {
    "ours": lambda path: write_labels(LABELS, path),
    "grey": lambda path: Image.fromarray(LABELS).save(path),
    "grey as RGB": lambda path: Image.fromarray(LABELS).convert("RGB").save(path),
    "grey palette": lambda path: Image.fromarray(LABELS).convert("P").save(path),
    "RGB": lambda path: Image.fromarray(PALETTE[LABELS]).save(path),
    "renumbered palette": lambda path: Image.fromarray(PALETTE[LABELS]).quantize(9).save(path),
    "CVAT's black": lambda path: Image.fromarray(PALETTE[LABELS] * (LABELS != 255)[..., None]).save(path),
    "erased": lambda path: Image.fromarray(
        np.dstack([PALETTE[LABELS % 255], 255 * (LABELS != 255)]).astype(np.uint8)
    ).save(path),
}


@pytest.mark.parametrize("form", SAVERS)
def test_label_files_as_editors_save_them(tmp_path, form):
    SAVERS[form](tmp_path / "a.png")
    assert (read_labels(tmp_path / "a.png") == LABELS).all()


@pytest.mark.parametrize(("fill", "words"), [((9, 99, 199), "#0963c7"), ((40, 40, 40), "value 40")])
def test_other_colours_and_values_are_named(tmp_path, fill, words):
    Image.new("RGB", (5, 5), fill).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=words):
        read_labels(tmp_path / "a.png")


def test_eyes_are_found_in_labels(pipeline, stranger):
    seen = pipeline.analyse(stranger)
    assert eyes_from_labels(seen.segmentation.labels_in_frame(stranger.shape)).axis.offset_from(seen.eyes.axis) < 0.06
    assert eyes_from_labels(np.zeros((9, 9), np.uint8)) is None


@pytest.mark.parametrize(
    ("picture", "labels", "person"),
    [
        ("a.JPG", "a.labels.png", ""),
        ("images/a.jpg", "labels/a.png", ""),
        ("JPEGImages/a.jpg", "SegmentationClass/a.png", ""),
        ("Zoë/a.jpg", "labels/a.labels.png", "Zoë"),
    ],
)
def test_labels_are_found_where_people_keep_them(tmp_path, picture, labels, person):
    for name in (picture, labels, "a.overlay.png", "._a.JPG"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [(e.picture, e.labels, e.person) for e in list_entries(tmp_path)] == [
        (tmp_path / picture, tmp_path / labels, person)
    ]


def test_every_bad_file_is_named_at_once(tmp_path, member, bundle):
    for name in ("lonely", "small", "blank", "cut"):
        cv2.imwrite(str(tmp_path / f"{name}.jpg"), member)
    write_labels(LABELS, tmp_path / "small.labels.png")
    write_labels(np.zeros(member.shape[:2], np.uint8), tmp_path / "blank.labels.png")
    (tmp_path / "cut.labels.png").write_bytes((tmp_path / "blank.labels.png").read_bytes()[:900])
    with pytest.raises(SetupError, match=r"(?s)4 of 4.*blank.*next to nothing.*cut short.*lonely.*small.*9x9"):
        load_labelled(list_entries(tmp_path), bundle)


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "index.csv").write_bytes(
        '\r\nFile, Person ,\r\n"a,1.jpg",007,\r\n,,\r\nb.jpg,Zoë\r\n'.encode("utf-8-sig")
    )
    assert [(row.text("file"), row.person, row.line) for row in read_table(tmp_path / "index.csv", ["file"])] == [
        ("a,1.jpg", "007", 3),
        ("b.jpg", "Zoë", 5),
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"A title\nfile\na", "first line"),
        ("file\nZoë".encode("cp1252"), "UTF-8"),
        (b"file,x\na,1,5", "line 2.*decimals"),
        (b"", "first line"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, content, words):
    (tmp_path / "index.csv").write_bytes(content)
    with pytest.raises(SetupError, match=words):
        read_table(tmp_path / "index.csv", ["file"])


@pytest.mark.parametrize("text", ["file,x\na,1.5", "file;x\na;1,5", "file\tx\na\t1.5"])
def test_commas_semicolons_and_tabs(tmp_path, text):
    (tmp_path / "index.csv").write_text(text, "utf-8-sig")
    assert read_table(tmp_path / "index.csv", ["file"])[0].numbers(["x"]) == [1.5]


def test_the_two_ideas_of_left_and_right(tmp_path):
    (tmp_path / "a.png").touch()
    (tmp_path / "index.csv").write_text("file,person,side,outer_x,outer_y,inner_x,inner_y\na.png,p,L,10,50,90,52\n")
    assert read_portraits(tmp_path, viewer_sides=True)[0].side is Side.RIGHT
    with pytest.raises(SetupError, match="--sides viewer"):
        read_portraits(tmp_path)
