"""A state folder's SQLite file: named state, the stack of deployed plans, and dated entries.

Each change is one transaction, on the disk before its call returns. One process at a time may
write; any number may read beside it.
"""

import secrets
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import msgspec

from runtime.errors import InputError, OperationError

VERSION = 1
APPLICATION_ID = int.from_bytes(b"SPLN")
FILE_NAME = "journal.sqlite"
KEPT_PLANS = 10
PRUNED_AT_ONCE = 100  # Keeps each commit short after the retention is cut.
LOCK_WAIT_S = 2.0  # Long enough for a killed station's lock to go.

# AUTOINCREMENT keeps an id from being used again after its entry is pruned.
_SCHEMA = f"""
BEGIN;
CREATE TABLE state (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE plans (
    position INTEGER PRIMARY KEY, hash TEXT NOT NULL, at_s REAL NOT NULL, file BLOB NOT NULL
);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, at_s REAL NOT NULL,
    running_s REAL NOT NULL, json TEXT NOT NULL
);
CREATE VIEW readings AS
    SELECT entries.id AS answer, at_s, json_extract(visit.value, '$.node') AS node,
        json_extract(visit.value, '$.mean') AS value, json_extract(visit.value, '$.count') AS count
    FROM entries, json_each(entries.json, '$.visits') AS visit
    WHERE kind = 'answer' AND json_extract(visit.value, '$.count') > 0;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""

T = TypeVar("T")


class Entry(NamedTuple):
    kind: str
    at_s: float
    json: bytes


class StoredPlan(NamedTuple):
    hash: str
    at_s: float
    file: bytes


class JournalReader:
    """Reads a journal, whether or not its station runs."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        if not self.path.is_file():
            raise InputError(f"{folder} is not a station's state folder: it has no {FILE_NAME}")
        self._open("ro")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    @property
    def id(self) -> str:
        """The folder's random id, which every order must name."""
        return self.load("id", str) or ""

    def in_use(self) -> bool:
        """Say whether some process holds the folder's lock."""
        with closing(sqlite3.connect(self.path.with_name("lock"), 0)) as lock:
            try:
                lock.execute("PRAGMA user_version")
            except sqlite3.OperationalError as error:
                return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        return False

    def load(self, name: str, kind: type[T]) -> T | None:
        with self._explained():
            row = self._db.execute("SELECT value FROM state WHERE name = ?", (name,)).fetchone()
            return None if row is None else msgspec.msgpack.decode(row[0], type=kind)

    def plans(self, count: int = 1) -> list[StoredPlan]:
        """Return the running plan, and then those that a rollback would return to."""
        query = "SELECT hash, at_s, file FROM plans ORDER BY position DESC LIMIT ?"
        with self._explained():
            return [StoredPlan(*row) for row in self._db.execute(query, (count,))]

    def entries(
        self, kind: str, after: int = 0, since_s: float | None = None, limit: int = -1
    ) -> list[tuple[int, bytes]]:
        """Return ids and JSON, oldest first, from the first id above `after`."""
        query = (
            "SELECT id, CAST(json AS BLOB) FROM entries WHERE kind = ? AND id > ? "
            "AND at_s >= coalesce(?, at_s) ORDER BY id LIMIT ?"
        )
        with self._explained():
            return self._db.execute(query, (kind, after, since_s, limit)).fetchall()

    def before_last(self, kind: str, count: int) -> int:
        """Return the `after` that selects the last `count` entries."""
        query = "SELECT id FROM entries WHERE kind = ? ORDER BY id DESC LIMIT 1 OFFSET ?"
        with self._explained():
            return int((self._db.execute(query, (kind, count)).fetchone() or [0])[0])

    def _open(self, mode: str) -> None:
        with self._explained():
            self._db = sqlite3.connect(f"{self.path.resolve().as_uri()}?mode={mode}", 30, uri=True)
        try:
            with self._explained():
                self._prepare()
        except BaseException:
            self._db.close()
            raise

    def _prepare(self) -> None:
        if self._db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise InputError(f"{self.path} is not a sensorplan journal")
        if (version := self._db.execute("PRAGMA user_version").fetchone()[0]) != VERSION:
            raise InputError(
                f"{self.path} has schema version {version}, and this sensorplan reads {VERSION}"
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            cause = f"{error}; is the disk full, or the folder another user's?"
            raise OperationError(f"{self.path}: {cause}") from error
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            mend = "restore a backup, or move the folder aside and deploy again"
            raise OperationError(f"{self.path} is damaged ({error}); {mend}") from error


class Journal(JournalReader):
    """Creates the folder if need be, and holds its lock until closed.

    An entry is deleted once stations have run on the folder for `keep_s` since it was written.
    Running time is used because a wrong date must not empty the journal.
    """

    def __init__(self, folder: Path, keep_s: float | None = None) -> None:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file; the state needs a folder")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self.path, self._keep_s = folder / FILE_NAME, keep_s
        with self._explained():
            self._lock = _lock(folder)
        try:
            self._open("rwc")
        except BaseException:
            self._lock.close()
            raise

    def close(self) -> None:
        super().close()
        self._lock.close()

    def commit(self, state: Mapping[str, object], entry: Entry | None = None) -> int:
        """Store the named values and the entry, all or none, and return the entry's id."""
        with self._explained(), self._db:
            self._store(state)
            return self._append(entry) if entry else 0

    def push_plan(self, plan: StoredPlan, state: Mapping[str, object]) -> None:
        with self._explained(), self._db:
            insert = "INSERT INTO plans (hash, at_s, file) VALUES (?, ?, ?)"
            position = self._db.execute(insert, plan).lastrowid or 0
            self._db.execute("DELETE FROM plans WHERE position <= ?", (position - KEPT_PLANS,))
            self._store(state)

    def pop_plan(self, state: Mapping[str, object]) -> None:
        with self._explained(), self._db:
            self._db.execute("DELETE FROM plans WHERE position = (SELECT max(position) FROM plans)")
            self._store(state)

    def _prepare(self) -> None:
        fresh = not self._db.execute("SELECT 1 FROM sqlite_master").fetchone()
        if fresh:
            self._db.executescript(f"PRAGMA journal_mode = WAL; {_SCHEMA}")
        super()._prepare()
        self._db.execute("PRAGMA synchronous = FULL")
        self._db.execute("PRAGMA cache_size = -256")  # In KiB. Old pages are hardly ever read.
        self._db.execute("PRAGMA journal_size_limit = 8000000")
        last = self._db.execute("SELECT running_s FROM entries ORDER BY id DESC").fetchone()
        self._running_origin_s = time.monotonic() - (last[0] if last else 0.0)
        if not self.id:
            self.commit({"id": secrets.token_hex(8)})

    def _store(self, state: Mapping[str, object]) -> None:
        rows = [(name, msgspec.msgpack.encode(value)) for name, value in state.items()]
        self._db.executemany("INSERT OR REPLACE INTO state VALUES (?, ?)", rows)

    def _append(self, entry: Entry) -> int:
        running_s = time.monotonic() - self._running_origin_s
        if self._keep_s is not None:
            self._db.execute(
                "DELETE FROM entries "
                "WHERE id < (SELECT min(id) FROM entries) + ? AND running_s < ?",
                (PRUNED_AT_ONCE, running_s - self._keep_s),
            )
        insert = "INSERT INTO entries (kind, at_s, running_s, json) VALUES (?, ?, ?, ?)"
        row = (entry.kind, entry.at_s, running_s, entry.json.decode())
        return self._db.execute(insert, row).lastrowid or 0


def _lock(folder: Path) -> sqlite3.Connection:
    """Hold a lock that dies with its process. SQLite's works on every system."""
    lock = sqlite3.connect(folder / "lock", LOCK_WAIT_S, isolation_level=None)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        lock.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise OperationError(f"another station is running on {folder}") from None
        raise
    return lock
