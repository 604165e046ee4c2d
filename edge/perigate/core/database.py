"""What the gallery and the audit log share: a private, versioned SQLite file that survives a power cut."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, Self

from perigate.core.errors import DamagedError, StorageError
from perigate.core.files import folder_lock, write_private

LOCK_SECONDS = 10
SIGNATURE = b"SQLite format 3\0"
# SQLite's limit for one block of memory, and so for `to_bytes` and `content`.
LARGEST_COPY = 0x7FFFFEFF
CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk is full or failing",
    sqlite3.SQLITE_READONLY: "the file or its disk is read-only",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check its folder's permissions, and that the disk is not read-only",
    sqlite3.SQLITE_BUSY: "locked by another program",
}
# These have no code of their own.
SIGNS_OF_DAMAGE = ("Could not decode", "no such column", "no such table", "unsupported file format")


class Database:
    KIND: ClassVar[str]
    REPAIR: ClassVar[str]
    APPLICATION_ID: ClassVar[int]
    # Each entry takes the file from one version to the next, so a file's version is how many it has had.
    MIGRATIONS: ClassVar[Sequence[Sequence[str]]]

    def __init__(self, path: Path | str, *, create: bool = False, content: bytes | None = None) -> None:
        """Given `content`, it lives in memory, and `path` only names it in messages."""
        self.path = Path(path)
        in_memory = content is not None
        if not in_memory:
            self._opened = self._find_file(create)
        with self._explained():
            self._connection = sqlite3.connect(
                ":memory:" if in_memory else self.path, LOCK_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            if content:
                self._connection.deserialize(content)
            # An empty file is what a failing card leaves of a full one, so it is never taken for a new one.
            self._prepare(may_be_empty=create and in_memory)
        except StorageError:
            self.close()
            raise

    @classmethod
    def blank(cls, name: Path) -> Self:
        """A new one, in memory."""
        return cls(name, create=True, content=b"")

    def _find_file(self, create: bool) -> os.stat_result:
        try:
            if create and not self.path.exists():
                self._create_file()
            if not self.path.is_file():
                raise StorageError(f"{self.path}: there is no {self.KIND} here")
            return self.path.stat()
        except OSError as error:
            raise StorageError(f"{self.path}: {error.strerror}") from error

    def _create_file(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with folder_lock(self.path.parent), self.blank(self.path) as blank:
            if not self.path.exists():  # another process may have been quicker
                write_database(self.path, blank.to_bytes())

    def _prepare(self, *, may_be_empty: bool) -> None:
        for setting in ("synchronous = EXTRA", "secure_delete = ON", "foreign_keys = ON"):
            self._query(f"PRAGMA {setting}")
        if self._version() == 0 and not may_be_empty:
            raise self.damaged()
        if self._version() < len(self.MIGRATIONS):
            with self.transaction():
                for step in self.MIGRATIONS[self._version() :]:
                    for statement in step:
                        self._query(statement)
                self._query(f"PRAGMA application_id = {self.APPLICATION_ID}")
                self._query(f"PRAGMA user_version = {len(self.MIGRATIONS)}")

    def _version(self) -> int:
        ((identity, version, tables),) = self._query(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        if identity != self.APPLICATION_ID and (identity or version or tables):
            raise StorageError(f"{self.path}: not a perigate {self.KIND}")
        if version > len(self.MIGRATIONS):
            raise StorageError(
                f"{self.path}: {self.KIND} version {version} needs a newer perigate; it was left as it is"
            )
        return int(version)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:  # SQLite's message quotes the damaged bytes
            raise self.damaged() from error
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or str(error).startswith(SIGNS_OF_DAMAGE):
                raise self.damaged() from error
            raise StorageError(f"{self.path}: {CAUSES.get(code, error)}") from error

    def damaged(self) -> DamagedError:
        return DamagedError(f"{self.path}: damaged, empty, or not a perigate {self.KIND}; {self.REPAIR}")

    def _query(self, statement: str, *values: object) -> list[Any]:
        with self._explained():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[None]:
        """All or nothing. One that is opened inside another is part of it."""
        if self._connection.in_transaction:
            yield
            return
        self._query("BEGIN IMMEDIATE" if writing else "BEGIN")
        try:
            yield
            self._query("COMMIT")
        finally:
            with self._explained():
                self._connection.rollback()

    def require_in_place(self) -> None:
        """An open connection would go on reading a file that has been deleted or replaced."""
        with suppress(OSError):
            if os.path.samestat(self._opened, self.path.stat()):
                return
        raise StorageError(f"{self.path}: was deleted or replaced meanwhile; start again")

    def check(self) -> None:
        """Read every page, and raise if one is damaged."""
        if self._query("PRAGMA integrity_check") != [("ok",)]:
            raise self.damaged()
        with self.blank(self.path) as blank:  # to SQLite, a damaged name of a column is as good as any
            if not blank._columns() <= self._columns():
                raise self.damaged()

    def _columns(self) -> set[tuple[str, str]]:
        return set(self._query("SELECT own.name, each.name FROM sqlite_master own, pragma_table_info(own.name) each"))

    def to_bytes(self) -> bytes:
        """A consistent copy of the file."""
        with self.transaction(writing=False):
            ((size,),) = self._query("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
            if size > LARGEST_COPY:
                raise StorageError(f"{self.path}: larger than 2 GB; stop the service, and copy the file itself")
            self.check()
            with self._explained():
                return self._connection.serialize()

    def lock(self) -> None:
        """Keep every other connection out, until `overwrite_with` or `close`."""
        self._query("PRAGMA locking_mode = EXCLUSIVE")
        self._query("BEGIN EXCLUSIVE")
        self._query("COMMIT")

    def overwrite_with(self, other: Self) -> None:
        """In one transaction and in place, so that a running service sees it. `lock` first, or it may wait for ever."""
        self._query("PRAGMA locking_mode = NORMAL")  # the lock is held until the write below ends
        with self._explained():
            other._connection.backup(self._connection)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def write_database(path: Path, content: bytes) -> None:
    """Put a whole file in the place of one that is missing or damaged. SQLite gives its journal the same mode."""
    path = path.resolve()
    Path(f"{path}-journal").unlink(missing_ok=True)  # SQLite would play the old file's journal into the new one
    write_private(path, content)
