"""The audit log: every decision, with ids and times and no pictures or names."""

import logging
import time
from pathlib import Path

import msgspec

from perigate.core.database import Database
from perigate.core.errors import DamagedError
from perigate.protocol.messages import DecisionMessage, encode

log = logging.getLogger(__name__)
REPLAY_AT_ONCE = 100
DAY = 86400


class AuditLog(Database):
    KIND, REPAIR = "audit log", "the service sets it aside when it starts"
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

    def begin(self, boot: str) -> None:
        self._query("INSERT INTO boots VALUES (NULL, ?, ?)", boot, time.time())

    def record(self, message: DecisionMessage) -> None:
        """On disk when this returns."""
        stored = encode(msgspec.structs.replace(message, name=None, replayed=True))
        self._query(
            "REPLACE INTO decisions SELECT number, ?, ?, ? FROM boots WHERE id = ?",
            message.sequence,
            time.time(),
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
            *(boot, sequence, until, most),
        )
        try:
            return [msgspec.json.decode(message, type=DecisionMessage) for (message,) in rows]
        except (msgspec.MsgspecError, ValueError) as error:
            raise self.damaged() from error

    def prune(self, days: float) -> None:
        oldest = time.time() - days * DAY
        with self.transaction():
            self._query("DELETE FROM decisions WHERE logged_at < ?", oldest)
            self._query(
                """DELETE FROM boots WHERE began_at < ? AND number < (SELECT max(number) FROM boots)
                   AND number NOT IN (SELECT boot FROM decisions)""",
                oldest,
            )


def open_or_start_afresh(path: Path) -> AuditLog:
    """A damaged log must not keep a door out of service."""
    try:
        with AuditLog(path, create=True) as audit:
            audit.check()
    except DamagedError:
        aside = path.rename(f"{path}.damaged-{int(time.time())}")
        log.error("%s was damaged; it is now %s, and a new log has begun", path, aside)
    return AuditLog(path, create=True)
