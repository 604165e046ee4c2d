"""A full dataset: one sub-folder per set of faces, each with an index.csv of eye points, and `backgrounds`."""

import zlib
from dataclasses import dataclass
from pathlib import Path

from perigate.capture.pictures import is_picture
from perigate.core.arrays import Floats
from perigate.core.errors import SetupError
from perigate.core.geometry import Side
from perigate.locate.eyes import Eyes, Landmark
from perigate_training.data.table import Row, read_table

INDEX = "index.csv"
POINT_COLUMNS = [f"{side}_{point.name.lower()}_{axis}" for side in Side for point in Landmark for axis in "xy"]
SET_ASIDE_ONE_IN = 5
TEST_BACKGROUND_ONE_IN = 4


@dataclass(frozen=True, eq=False)
class Face:
    path: Path
    collection: str
    person: str
    session: str
    landmarks: Floats
    glasses: bool = False

    @property
    def eyes(self) -> Eyes:
        return Eyes(self.landmarks)

    @property
    def set_aside(self) -> bool:
        """Whether this person is kept from the matchers' training, for calibration."""
        return zlib.crc32(self.person.encode()) % SET_ASIDE_ONE_IN == 0


def indexes(dataset: Path) -> list[Path]:
    return sorted(dataset.glob(f"[!.]*/{INDEX}"))


def read_faces(dataset: Path) -> list[Face]:
    """The `train` rows of every set."""
    faces = [face for index in indexes(dataset) for face in read_index(index)]
    if not faces:
        raise SetupError(f"{dataset}: no sub-folder has an {INDEX} with rows whose split is 'train'")
    return faces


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


def with_identity(faces: list[Face]) -> list[Face]:
    """The faces that may teach identity. A set says that its people may not by leaving `session` empty."""
    return [face for face in faces if face.session]


def background_paths(dataset: Path) -> list[Path]:
    """Every fourth file by name is for testing. Whether one counts from 0 or from 1, those files are left out."""
    paths = sorted(path for path in dataset.glob("backgrounds/[!.]*") if is_picture(path))
    kept = [path for number, path in enumerate(paths) if number % TEST_BACKGROUND_ONE_IN in (1, 2)]
    if not kept:
        raise SetupError(f"{dataset / 'backgrounds'}: the locator needs a few pictures without faces here")
    return kept
