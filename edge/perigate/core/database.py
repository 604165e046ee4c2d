"""What the gallery and the audit log share: a private, versioned SQLite file that survives a power cut."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, Self

from perigate.core.errors import DamagedError, StorageError

LOCK_SECONDS = 10
CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk is full or failing",
    sqlite3.SQLITE_READONLY: "the file or its disk is read-only",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check its folder's permissions, and that the disk is not read-only",
    sqlite3.SQLITE_BUSY: "locked by another program",
}


class Database:
    KIND: ClassVar[str]
    REPAIR: ClassVar[str]
    APPLICATION_ID: ClassVar[int]
    # Each entry takes the file from one version to the next, so a file's version is how many it has had.
    MIGRATIONS: ClassVar[Sequence[Sequence[str]]]

    def __init__(self, path: Path | str, *, create: bool = False) -> None:
        self.path = path = Path(path)
        try:
            if create and not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))  # SQLite gives its journal the same mode
            if not path.is_file():
                raise StorageError(f"{path}: there is no {self.KIND} here")
            self._opened = path.stat()
        except OSError as error:
            raise StorageError(f"{path}: {error.strerror}") from error
        with self._explained():
            self._connection = sqlite3.connect(path, LOCK_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            self._prepare(create)
        except StorageError:
            self.close()
            raise

    def _prepare(self, create: bool) -> None:
        for setting in ("synchronous = EXTRA", "secure_delete = ON", "foreign_keys = ON"):
            self._query(f"PRAGMA {setting}")
        if self._version() == 0 and not create:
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
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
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

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
