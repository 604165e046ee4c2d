"""The pictures of a full dataset, with or without eye points, for the parts that find the eyes themselves."""

import zlib
from dataclasses import dataclass
from pathlib import Path

from perigate_training.data.table import read_table

INDEX = "index.csv"
# Of named people, and of the nameless, who are many and are needed only to see that no group is let in more often.
SET_ASIDE_ONE_IN, NAMELESS_SET_ASIDE_ONE_IN = 5, 16


@dataclass(frozen=True, eq=False)
class Photograph:
    path: Path
    collection: str
    person: str
    session: str

    @property
    def named(self) -> bool:
        """Whether it may teach who its person is. A set says that it may not by leaving `session` empty."""
        return bool(self.session)

    @property
    def set_aside(self) -> bool:
        """Whether this person is kept from the matchers' training."""
        one_in = SET_ASIDE_ONE_IN if self.named else NAMELESS_SET_ASIDE_ONE_IN
        return zlib.crc32(self.person.encode()) % one_in == 0


def indexes(dataset: Path) -> list[Path]:
    return sorted(dataset.glob(f"[!.]*/{INDEX}"))


def read_photographs(index: Path, split: str) -> list[Photograph]:
    rows = [row for row in read_table(index, ["file", "person", "split"]) if row.split == split]
    return [Photograph(row.path("file"), index.parent.name, row.person, row.text("session")) for row in rows]


def all_photographs(dataset: Path, split: str) -> list[Photograph]:
    """A person who is named anywhere counts only there, and a nameless one only once."""
    photographs = [photograph for index in indexes(dataset) for photograph in read_photographs(index, split)]
    named = [photograph for photograph in photographs if photograph.named]
    names = {photograph.person for photograph in named}
    nameless = {photograph.person: photograph for photograph in photographs if photograph.person not in names}
    return [*named, *nameless.values()]
