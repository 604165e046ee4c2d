"""The gallery file.

Its rollback journal is deleted at each commit and freed pages are zeroed, so a removed person leaves no bytes behind.
"""

import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from perigate.core.arrays import Floats
from perigate.core.database import Database
from perigate.core.errors import InputError
from perigate.gallery.names import clean_name

FLOAT = np.dtype("<f4")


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
    KIND, REPAIR = "gallery", "restore it from a backup"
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

    def people(self) -> list[Person]:
        count = "SELECT count(*) FROM looks WHERE person = id"
        return [Person(*row) for row in self._query(f"SELECT id, name, ({count}), enrolled_at FROM people ORDER BY id")]

    def name_of(self, person: str) -> str | None:
        return next((name for (name,) in self._query("SELECT name FROM people WHERE id = ?", person)), None)

    def looks(self, person: str) -> list[StoredLook]:
        rows = self._query("SELECT crop, landmarks, template FROM looks WHERE person = ? ORDER BY number", person)
        return [
            StoredLook(crop, np.frombuffer(points, FLOAT).reshape(2, -1, 2), np.frombuffer(template, FLOAT))
            for crop, points, template in rows
        ]

    def templates(self) -> tuple[list[str], Floats]:
        """Everyone's id, and the sum of their looks' templates as (person, component)."""
        ids, sums = [], bytearray()
        with self._explained(), closing(self._connection.execute("SELECT id, template, checksum FROM people")) as rows:
            for person, template, checksum in rows:
                # SQLite does not notice a flipped bit inside a value, and a damaged template could match anybody.
                if _checksum(person, template) != checksum:
                    raise self.damaged()
                ids.append(person)
                sums += template
        return ids, np.frombuffer(sums, FLOAT).reshape(len(ids), -1 if ids else 0)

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
            self._query("INSERT OR IGNORE INTO people VALUES (?, ?, ?, x'', 0)", person, person, time.time())
            if name:
                self.rename(person, name)
            self._insert_looks(person, looks)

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
        self._change("UPDATE people SET name = ? WHERE id = ?", clean_name(name), clean_name(person))

    def remove(self, person: str) -> None:
        self._change("DELETE FROM people WHERE id = ?", clean_name(person))
        # Pages that were split or merged earlier can still hold copies of a row.
        self._query("VACUUM")

    def _change(self, statement: str, *values: str) -> None:
        if not self._query(f"{statement} RETURNING id", *values):
            raise InputError(f"{values[-1]!r} is not enrolled")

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

    def copy_into(self, other: "Gallery") -> None:
        with self._explained():
            self._connection.backup(other._connection)

    def to_bytes(self) -> bytes:
        """A consistent copy of the file."""
        with self.transaction(writing=False):
            self.check()
            return self._connection.serialize()


def _pack(values: Floats) -> bytes:
    return values.astype(FLOAT).tobytes()


def _checksum(person: str, template: bytes) -> int:
    return zlib.crc32(template, zlib.crc32(person.encode()))
