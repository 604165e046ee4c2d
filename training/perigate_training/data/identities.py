"""Pictures of known people, to evaluate matchers on: a folder per person, or an index."""

from dataclasses import dataclass
from pathlib import Path

from perigate.capture.pictures import is_picture, visible_entries
from perigate.core.arrays import Floats
from perigate.core.geometry import Side
from perigate.segment.labels import is_our_output
from perigate_training.data.labelled import LABEL_FOLDERS, OTHER_FOLDERS, PICTURE_FOLDERS
from perigate_training.data.photographs import INDEX
from perigate_training.data.table import Row, read_table

CORNER_COLUMNS = ("outer_x", "outer_y", "inner_x", "inner_y")


@dataclass(frozen=True, eq=False)
class Portrait:
    """A crop of one eye has its `side` and its `corners`, outer then inner."""

    path: Path
    person: str
    session: str
    side: Side | None = None
    corners: Floats | None = None


def read_portraits(folder: Path, *, viewer_sides: bool = False) -> list[Portrait]:
    """An index's `test` rows, or all if it has no split. A picture with no session is a session of its own."""
    if not (folder / INDEX).exists():
        people = [
            path
            for path in visible_entries(folder)
            if path.is_dir() and path.name not in LABEL_FOLDERS + PICTURE_FOLDERS + OTHER_FOLDERS
        ]
        return [
            Portrait(path, person.name, path.name)
            for person in people
            for path in visible_entries(person)
            if is_picture(path) and not is_our_output(path)
        ]
    rows = read_table(folder / INDEX, ["file"])
    return [_portrait(row, viewer_sides) for row in rows if row.split in ("test", "") and row.person]


def _portrait(row: Row, viewer_sides: bool) -> Portrait:
    path, session = row.path("file"), row.text("session") or row.text("file")
    if "side" not in row.cells:
        return Portrait(path, row.person, session)
    side = Side.LEFT if row.choice("side", ("left", "right", "l", "r")).startswith("l") != viewer_sides else Side.RIGHT
    corners = row.numbers(CORNER_COLUMNS).reshape(2, 2)
    # The subject's left eye has its outer corner on the picture's right, so the corners tell which convention holds.
    if corners[0, 0] == corners[1, 0] or (corners[0, 0] > corners[1, 0]) != (side is Side.LEFT):
        other = "subject" if viewer_sides else "viewer"
        raise row.mistake(f"side is '{row.text('side')}', but the corners are the other eye's; try --sides {other}")
    return Portrait(path, row.person, session, side, corners)
