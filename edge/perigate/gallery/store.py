"""The gallery file.

Its rollback journal is deleted at each commit and freed pages are zeroed, so a removed person leaves no bytes behind.
"""

import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from perigate.core.arrays import Floats
from perigate.core.database import Database
from perigate.core.errors import DamagedError, InputError
from perigate.gallery.names import appearance, clean_name, find_name, printable

FLOAT = np.dtype("<f4")
# More than a sum of templates can differ between machines.
ROUNDING = 1e-4


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    looks: int
    enrolled_at: float


@dataclass(frozen=True, eq=False)
class StoredLook:
    """`crop` is a JPEG around the eyes, and `landmarks` are in its pixels. Only `template` depends on the bundle."""

    crop: bytes
    landmarks: Floats
    template: Floats


class Gallery(Database):
    KIND, REPAIR = "gallery", "check the path, or restore it from a backup"
    REPAIR_PERSON = "remove them and enrol them again, or restore the gallery from a backup"
    APPLICATION_ID = 0x50474C59
    MIGRATIONS = (
        (
            "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT",
            """CREATE TABLE people (id TEXT PRIMARY KEY, name TEXT NOT NULL, enrolled_at REAL NOT NULL,
               template BLOB NOT NULL, checksum INTEGER NOT NULL) STRICT""",
            """CREATE TABLE looks (number INTEGER PRIMARY KEY, person TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
               template BLOB NOT NULL, landmarks BLOB NOT NULL, crop BLOB NOT NULL) STRICT""",
            "CREATE INDEX looks_by_person ON looks (person)",
        ),
    )
    _enrolment_time: float | None = None

    def people(self) -> list[Person]:
        count = "SELECT count(*) FROM looks WHERE person = id"
        return [Person(*row) for row in self._query(f"SELECT id, name, ({count}), enrolled_at FROM people ORDER BY id")]

    def name_of(self, person: str) -> str | None:
        return next((name for (name,) in self._query("SELECT name FROM people WHERE id = ?", person)), None)

    def find(self, text: str) -> str:
        """The id that `text` stands for."""
        person = find_name(text, [person for (person,) in self._query("SELECT id FROM people")])
        if person is None:
            raise InputError(f"{text!r} is not enrolled")
        return person

    def looks(self, person: str) -> list[StoredLook]:
        rows = self._query("SELECT crop, landmarks, template FROM looks WHERE person = ? ORDER BY number", person)
        try:
            return [
                StoredLook(crop, np.frombuffer(points, FLOAT).reshape(2, -1, 2), np.frombuffer(template, FLOAT))
                for crop, points, template in rows
            ]
        except (TypeError, ValueError) as error:
            raise self._damaged_person(person) from error

    def templates(self) -> tuple[list[str], Floats]:
        """Everyone's id, and the sum of their looks' templates as (person, component)."""
        ids, sums, sizes = [], bytearray(), set()
        with self._explained(), closing(self._connection.execute("SELECT id, template, checksum FROM people")) as rows:
            for person, template, checksum in rows:
                # SQLite does not notice a flipped bit inside a value, and a damaged template could match anybody.
                if not isinstance(template, bytes) or _checksum(person, template) != checksum:
                    raise self._damaged_person(person)
                ids.append(person)
                sums += template
                sizes.add(len(template))
        if len(sizes) > 1 or any(size % FLOAT.itemsize for size in sizes):
            raise self.damaged()
        return ids, np.frombuffer(sums, FLOAT).reshape(len(ids), -1 if ids else 0)

    def without_template(self) -> list[str]:
        """Those of whom no picture could be read when the templates were last remade."""
        return [person for person, total in zip(*self.templates(), strict=True) if not total.any()]

    def check_templates(self) -> None:
        """Raise if one is damaged. A look's has no checksum of its own, but must add up to its person's."""
        with self.transaction(writing=False), np.errstate(all="ignore"):
            for person, total in zip(*self.templates(), strict=True):
                templates = [look.template for look in self.looks(person)]
                same_size = {template.shape for template in templates} == {total.shape}
                if not same_size or not np.abs(np.sum(templates, axis=0) - total).max(initial=0) < ROUNDING:
                    raise self._damaged_person(person)

    def _damaged_person(self, person: str) -> DamagedError:
        return DamagedError(f"{self.path}: the record of {person!r} is damaged; {self.REPAIR_PERSON}")

    @property
    def revision(self) -> tuple[int, int]:
        """Changes whenever this or any other process writes."""
        self.require_in_place()
        return self._query("PRAGMA data_version")[0][0], self._connection.total_changes

    def setting(self, key: str) -> str | None:
        return next((value for (value,) in self._query("SELECT value FROM settings WHERE key = ?", key)), None)

    def set_setting(self, key: str, value: str | None) -> None:
        if value is None:
            self._query("DELETE FROM settings WHERE key = ?", key)
        else:
            self._query("REPLACE INTO settings VALUES (?, ?)", key, value)

    def add(self, person: str, name: str | None, looks: Sequence[StoredLook]) -> None:
        """Enrol someone, or give them more looks."""
        with self.transaction():
            if self.name_of(person) is None:
                self._require_distinct(person)
                enrolled_at = time.time() if self._enrolment_time is None else self._enrolment_time
                self._query("INSERT INTO people VALUES (?, ?, ?, x'', 0)", person, person, enrolled_at)
            if name:
                self._query("UPDATE people SET name = ? WHERE id = ?", clean_name(name), person)
            self._insert_looks(person, looks)

    @contextmanager
    def enrolling_as_of(self, enrolled_at: float) -> Iterator[None]:
        """Whoever is new within the block was enrolled at that time, elsewhere."""
        self._enrolment_time = enrolled_at
        try:
            yield
        finally:
            self._enrolment_time = None

    def _require_distinct(self, person: str) -> None:
        """An operator could not tell which of two such ids they were removing."""
        seen = appearance(person)
        may_hide_something = "length(id) != length(CAST(id AS BLOB)) OR instr(id, '  ')"
        for (other,) in self._query(f"SELECT id FROM people WHERE id = ? OR {may_hide_something}", seen):
            if appearance(other) == seen:
                raise InputError(
                    f"{person!a} differs only by what cannot be seen from '{printable(other)}', who is enrolled"
                )

    def _insert_looks(self, person: str, looks: Sequence[StoredLook]) -> None:
        for look in looks:
            self._query(
                "INSERT INTO looks VALUES (NULL, ?, ?, ?, ?)",
                person,
                _pack(look.template),
                _pack(look.landmarks),
                look.crop,
            )
        total = _pack(np.sum([look.template for look in self.looks(person)], axis=0))
        self._query(
            "UPDATE people SET template = ?, checksum = ? WHERE id = ?", total, _checksum(person, total), person
        )

    def rename(self, person: str, name: str) -> None:
        """Change the display name. The id stays."""
        with self.transaction():
            self._query("UPDATE people SET name = ? WHERE id = ?", clean_name(name), self.find(person))

    def remove(self, person: str) -> None:
        with self.transaction():
            self._query("DELETE FROM people WHERE id = ?", self.find(person))
        # Pages that were split or merged earlier can still hold copies of a row.
        self._query("VACUUM")

    def rebuild(self, bundle_id: str, describe: Callable[[StoredLook], StoredLook]) -> None:
        """Remake every template in one transaction, and drop the site's calibrations, which were for the old ones."""
        with self.transaction():
            for person in self.people():
                looks = [describe(look) for look in self.looks(person.id)]
                self._query("DELETE FROM looks WHERE person = ?", person.id)
                self._insert_looks(person.id, looks)
            self._query("DELETE FROM settings WHERE key LIKE 'calibration %'")
            self.set_setting("bundle", bundle_id)

    def detach(self) -> None:
        """Go on with a copy in memory, so that the file stays as it is."""
        with self._explained():
            self._connection.deserialize(self.to_bytes())

    def extract(self, people: Sequence[str], name: Path) -> "Gallery":
        """A gallery in memory with these people's records as they are."""
        copy = Gallery.blank(name)
        with self.transaction(writing=False), copy.transaction():
            copy.set_setting("bundle", self.setting("bundle"))
            for person in people:
                for row in self._query("SELECT * FROM people WHERE id = ?", person):
                    copy._query("INSERT INTO people VALUES (?, ?, ?, ?, ?)", *row)
                for row in self._query("SELECT * FROM looks WHERE person = ?", person):
                    copy._query("INSERT INTO looks VALUES (?, ?, ?, ?, ?)", *row)
        return copy


def _pack(values: Floats) -> bytes:
    return values.astype(FLOAT).tobytes()


def _checksum(person: str, template: bytes) -> int:
    return zlib.crc32(template, zlib.crc32(person.encode()))
