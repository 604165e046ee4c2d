"""The audit log: every decision, with ids and times and no pictures or names."""

import logging
import time
from functools import cached_property
from pathlib import Path

import msgspec

from perigate.core.database import Database
from perigate.core.errors import DamagedError, StorageError
from perigate.protocol.messages import DecisionMessage, encode

log = logging.getLogger(__name__)
REPLAY_AT_ONCE = 100
DAY = 86400
# A clock that jumps cannot be told from time that passed while the service was off. So a jump counts for at most this
# share of the time that decisions are kept: enough for a weekend, and too little to erase a recent one.
BELIEVED_JUMP = 0.1


class AuditLog(Database):
    """`logged_at` and `began_at` serve only to tell a row's age, and `prune` moves them when the clock jumps."""

    KIND, REPAIR = "audit log", "the service sets it aside"
    APPLICATION_ID = 0x50474155
    MIGRATIONS = (
        (
            # Boots are numbered because their order cannot be told from a clock that may have been reset.
            """CREATE TABLE boots (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE NOT NULL,
               began_at REAL NOT NULL) STRICT""",
            """CREATE TABLE decisions (boot INTEGER NOT NULL, sequence INTEGER NOT NULL, logged_at REAL NOT NULL,
               message BLOB NOT NULL, PRIMARY KEY (boot, sequence)) STRICT""",
            "CREATE INDEX decisions_by_time ON decisions (logged_at)",
        ),
    )
    _must_reopen = False

    def begin(self, boot: str) -> None:
        if not self._query("SELECT 1 FROM boots WHERE id = ?", boot):
            self._query("INSERT INTO boots VALUES (NULL, ?, ?)", boot, self._steady_time())

    def record(self, message: DecisionMessage) -> None:
        """On disk when this returns."""
        stored = encode(msgspec.structs.replace(message, name=None, replayed=True))
        with self.transaction():
            self.begin(message.boot)  # another log may have been copied over this one
            self._query(
                "REPLACE INTO decisions SELECT number, ?, ?, ? FROM boots WHERE id = ?",
                message.sequence,
                self._steady_time(),
                stored,
                message.boot,
            )

    def after(
        self, boot: str | None, sequence: int, most: int = REPLAY_AT_ONCE, until: str | None = None
    ) -> list[DecisionMessage]:
        number = "SELECT number FROM boots WHERE id = ?"
        rows = self._query(
            f"""SELECT message FROM decisions WHERE (boot, sequence) > (coalesce(({number}), 0), ?)
                AND boot <= coalesce(({number}), boot) ORDER BY boot, sequence LIMIT ?""",
            boot,
            sequence,
            until,
            most,
        )
        try:
            return [msgspec.json.decode(message, type=DecisionMessage) for (message,) in rows]
        except (msgspec.MsgspecError, ValueError) as error:
            raise self.damaged() from error

    def absorb(self, other: "AuditLog") -> None:
        """Add the decisions of a backup that this log lacks. Boots that it does not know go before its own."""
        with self.transaction():
            own = dict(self._query("SELECT id, number FROM boots"))
            boots = other._query("SELECT id, began_at FROM boots ORDER BY number")
            earlier = [(boot, began_at) for boot, began_at in boots if boot not in own]
            if earlier:
                room = len(earlier) + max(own.values(), default=0)  # so that no two rows collide on the way
                self._query("UPDATE boots SET number = number + ?", room)
                self._query("UPDATE decisions SET boot = boot + ?", room)
            for number, (boot, began_at) in enumerate(earlier, 1):
                self._query("INSERT INTO boots VALUES (?, ?, ?)", number, boot, began_at)
            rows = other._query("SELECT sequence, logged_at, message, id FROM decisions JOIN boots ON boot = number")
            for row in rows:
                self._query("INSERT OR IGNORE INTO decisions SELECT number, ?, ?, ? FROM boots WHERE id = ?", *row)

    def prune(self, days: float) -> None:
        now = time.time()
        jump = now - self._steady_time()
        doubted = jump - BELIEVED_JUMP * days * DAY
        oldest = now - days * DAY
        with self.transaction():
            for table, column in (("decisions", "logged_at"), ("boots", "began_at")):
                if doubted > 0:
                    self._query(f"UPDATE {table} SET {column} = {column} + ?", doubted)
                # After a jump back, rows from the future would never age.
                self._query(f"UPDATE {table} SET {column} = ?1 WHERE {column} > ?1", now)
            # The next start measures its jump from here, however long ago the last visit was.
            self._query("UPDATE boots SET began_at = ? WHERE number = (SELECT max(number) FROM boots)", now)
            self._query("DELETE FROM decisions WHERE logged_at < ?", oldest)
            self._query("DELETE FROM boots WHERE began_at < ? AND number NOT IN (SELECT boot FROM decisions)", oldest)
        self._clock_offset += jump

    def _steady_time(self) -> float:
        """Goes on from the log's last stamp, and follows the wall clock's jumps only when `prune` has weighed them."""
        return self._clock_offset + time.monotonic()

    @cached_property
    def _clock_offset(self) -> float:
        ((last,),) = self._query(
            """SELECT max(stamp) FROM
               (SELECT max(logged_at) AS stamp FROM decisions UNION SELECT max(began_at) FROM boots)"""
        )
        resumed: float = time.time() if last is None else last
        return resumed - time.monotonic()

    def reopen_if_lost(self, boot: str, *, damaged: bool) -> None:
        """Go on in whatever is at the path now, if the file was deleted, replaced, emptied or found damaged."""
        if not damaged and not self._must_reopen and self._is_in_place():
            return
        self._must_reopen = True  # until all of this has succeeded
        self.close()
        _set_aside_if_damaged(self.path)
        super().__init__(self.path, create=True)
        vars(self).pop("_clock_offset", None)
        self.begin(boot)
        self._must_reopen = False
        log.warning("%s was deleted, replaced or damaged; decisions go to the file that is there now", self.path)

    def _is_in_place(self) -> bool:
        try:
            self.require_in_place()
            return self.path.stat().st_size > 0
        except (StorageError, OSError):
            return False


def open_or_start_afresh(path: Path) -> AuditLog:
    """A damaged log must not keep a door out of service."""
    _set_aside_if_damaged(path)
    return AuditLog(path, create=True)


def _set_aside_if_damaged(path: Path) -> None:
    try:
        with AuditLog(path, create=True) as audit:
            audit.check()
    except DamagedError:
        try:
            aside = path.rename(f"{path}.damaged-{int(time.time())}")
        except OSError as error:
            raise StorageError(f"{path}: damaged, and cannot be set aside: {error.strerror}") from error
        log.error("%s was damaged; it is now %s, and a new log has begun", path, aside)
