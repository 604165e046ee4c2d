"""A full dataset: one sub-folder per set of faces, each with an index.csv of eye points, and `backgrounds`."""

from dataclasses import dataclass
from pathlib import Path

from perigate.capture.pictures import is_picture
from perigate.core.arrays import Floats
from perigate.core.errors import SetupError
from perigate.core.geometry import Side
from perigate.locate.eyes import Eyes, Landmark
from perigate_training.data.photographs import INDEX, Photograph, indexes
from perigate_training.data.table import Row, read_table

POINT_COLUMNS = [f"{side}_{point.name.lower()}_{axis}" for side in Side for point in Landmark for axis in "xy"]
TEST_BACKGROUND_ONE_IN = 4


@dataclass(frozen=True, eq=False)
class Face(Photograph):
    landmarks: Floats
    glasses: bool = False

    @property
    def eyes(self) -> Eyes:
        return Eyes(self.landmarks)


def read_faces(dataset: Path) -> list[Face]:
    """The `train` rows of every set that gives eye points."""
    faces = [face for index in indexes(dataset) if _gives_points(index) for face in read_index(index)]
    if not faces:
        raise SetupError(f"{dataset}: no sub-folder has an {INDEX} with eye points in rows whose split is 'train'")
    return faces


def _gives_points(index: Path) -> bool:
    """Corners alone are too few. A set with any other point must have them all."""
    columns = {column for row in read_table(index, [])[:1] for column in row.cells}
    return any(column in columns for column in POINT_COLUMNS if "outer" not in column and "inner" not in column)


def read_index(index: Path, split: str = "train") -> list[Face]:
    rows = [row for row in read_table(index, ["file", "person", "split", *POINT_COLUMNS]) if row.split == split]
    return [
        Face(
            row.path("file"),
            index.parent.name,
            row.person,
            row.text("session"),
            read_landmarks(row),
            _wears_glasses(row),
        )
        for row in rows
    ]


def read_landmarks(row: Row) -> Floats:
    return row.numbers(POINT_COLUMNS).reshape(len(Side), len(Landmark), 2)


def _wears_glasses(row: Row) -> bool:
    return row.choice("glasses", ("1", "1.0", "true", "yes", "0", "0.0", "false", "no", "")) in (
        "1",
        "1.0",
        "true",
        "yes",
    )


def background_paths(dataset: Path) -> list[Path]:
    """Every fourth file by name is for testing. Whether one counts from 0 or from 1, those files are left out."""
    paths = sorted(path for path in dataset.glob("backgrounds/[!.]*") if is_picture(path))
    kept = [path for number, path in enumerate(paths) if number % TEST_BACKGROUND_ONE_IN in (1, 2)]
    if not kept:
        raise SetupError(f"{dataset / 'backgrounds'}: the locator needs a few pictures without faces here")
    return kept
