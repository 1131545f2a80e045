"""The table in one SQLite file, which several processes may share."""

import contextlib
import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from operator import methodcaller
from pathlib import Path
from typing import Any

from ivy_heartbeat.blackboard.table import (
    FORMAT_VERSION,
    BlackboardError,
    Conflict,
    Delete,
    Index,
    IndexEntry,
    Item,
    Key,
    Put,
    Range,
    StoreUnavailable,
    Write,
)
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.record import batches

APPLICATION_ID = int.from_bytes(b"IvyH")
BUSY_SECONDS = 30
_INDEX_COLUMNS = [f"{index}_{part}" for index in Index for part in ("pk", "sk")]
_INDEX_PLACES = [(index, 6 + 2 * position) for position, index in enumerate(Index)]  # their first columns
_SCHEMA = [
    "CREATE TABLE items (pk TEXT NOT NULL, sk TEXT NOT NULL, data TEXT NOT NULL, revision TEXT NOT NULL,"
    f" format INTEGER NOT NULL, expires_at INTEGER, {', '.join(f'{name} TEXT' for name in _INDEX_COLUMNS)},"
    " PRIMARY KEY (pk, sk))",
    "CREATE INDEX expiry ON items (expires_at) WHERE expires_at IS NOT NULL",
    # Two indexes hold their items' keys, so that they answer alone. The listing has an entry for every
    # result, and leaves the keys to the table.
    "CREATE INDEX index1 ON items (index1_pk, index1_sk, pk, sk) WHERE index1_pk IS NOT NULL",
    "CREATE INDEX index2 ON items (index2_pk, index2_sk) WHERE index2_pk IS NOT NULL",
    "CREATE INDEX index3 ON items (index3_pk, index3_sk, pk, sk) WHERE index3_pk IS NOT NULL",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
]
_COLUMNS = ["data", "revision", "format", "expires_at", *_INDEX_COLUMNS]  # after the key
_ROW = f"(?, ?{', ?' * len(_COLUMNS)})"
# A row is changed where it is. REPLACE would move a task's state to the end, and leave a hole among results.
_OR_UPDATE = (
    f"ON CONFLICT (pk, sk) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _COLUMNS)}"
)
_ROWS_PER_STATEMENT = 128  # most statements are then of one size, and are compiled once
# For the errors that last until someone acts.
_REMEDIES = {
    sqlite3.SQLITE_BUSY: "End the program that holds it",
    sqlite3.SQLITE_CORRUPT: "Move it aside, and restore a backup",
    sqlite3.SQLITE_FULL: "Free some disk space",
    sqlite3.SQLITE_IOERR: "Check that the disk is not full",
    sqlite3.SQLITE_READONLY: "Make the file and its folder writable",
}
_key = partial(tuple.__new__, Key)  # from a pair, without the call to Python that `Key()` makes for each row


class SqliteTable:
    is_remote = False

    def __init__(self, path: Path, *, create: bool = True) -> None:
        """With `create` false, a missing file reads as an empty table and is not created."""
        self._path = path
        self._create = create
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._version = 0  # of the file

    @property
    def _db(self) -> sqlite3.Connection:
        """The connection. It is opened on first use, so that a tick can tell of a file that will not open."""
        if self._connection is None:
            self._connection = self._connect()
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise
        return self._connection

    def get_many(self, keys: Sequence[Key]) -> dict[Key, Item]:
        with self._transaction("DEFERRED"):
            rows = [
                row for batch in batches(keys, _ROWS_PER_STATEMENT) for row in self._find("items.*", batch)
            ]
        return {item.key: item for item in map(_item, rows)}

    def query(self, span: Range) -> list[Item]:
        return [_item(row) for row in self._select("*", "pk", "sk", span)]

    def query_index(self, index: Index, span: Range) -> list[IndexEntry]:
        rows = self._select(f"{index}_sk, pk, sk", f"{index}_pk", f"{index}_sk", span)
        return [IndexEntry(row[0], _key(row[1:])) for row in rows]

    def scan(self) -> Iterator[Item]:
        """Reads all items as one snapshot. Other threads of this process wait until it has been read."""
        with self._transaction("DEFERRED"):
            yield from map(_item, self._db.execute("SELECT * FROM items ORDER BY pk, sk"))

    def commit_each(self, commits: Sequence[Sequence[Write]]) -> list[BlackboardError | None]:
        if not commits:
            return []
        try:
            # One transaction for them all: syncing, not writing, is what takes the time.
            with self._transaction("IMMEDIATE"):
                revisions = self._revisions([write.key for writes in commits for write in writes])
                changes: dict[Key, Item | None] = {}
                conflicts = [_stage(writes, revisions, changes) for writes in commits]
                self._write(changes)
                if changes and self._version < FORMAT_VERSION:  # an older release must now refuse the file
                    self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            self._version = FORMAT_VERSION if changes else self._version
            return conflicts
        except BlackboardError as error:
            return [error] * len(commits)

    def purge(self, now: int) -> None:
        with self._guarded():
            self._db.execute("DELETE FROM items WHERE expires_at <= ?", [now // SECOND])

    def close(self) -> None:
        with self._guarded():
            connection, self._connection = self._connection, None
            if connection:
                connection.close()

    # The three methods below use one statement for many items. Each statement releases Python's global lock,
    # and then waits for it again behind every running check.

    def _find(self, columns: str, keys: Sequence[Key]) -> list[Any]:
        """Selects from the items with these keys. `column1` is a key's position."""
        wanted = ", ".join(f"('{position}', ?, ?)" for position in range(len(keys)))
        query = f"SELECT {columns} FROM (VALUES {wanted}) CROSS JOIN items ON pk = column2 AND sk = column3"
        return self._db.execute(query, list(chain.from_iterable(keys))).fetchall()

    def _revisions(self, keys: Sequence[Key]) -> dict[Key, str | None]:
        revisions: dict[Key, str | None] = dict.fromkeys(keys)
        for batch in batches(list(revisions), _ROWS_PER_STATEMENT):
            [(found,)] = self._find("json_group_object(column1, revision)", batch)
            revisions |= {batch[int(position)]: revision for position, revision in json.loads(found).items()}
        return revisions

    def _write(self, changes: dict[Key, Item | None]) -> None:
        for items in batches(filter(None, changes.values()), _ROWS_PER_STATEMENT):
            self._db.execute(
                f"INSERT INTO items VALUES {', '.join([_ROW] * len(items))} {_OR_UPDATE}",
                list(chain.from_iterable(map(_row, items))),
            )
        deleted = [key for key, item in changes.items() if item is None]
        self._db.executemany("DELETE FROM items WHERE pk = ? AND sk = ?", deleted)

    def _select(self, columns: str, partition: str, sort: str, span: Range) -> list[Any]:
        tests = {f"{partition} = ?": span.partition, f"{sort} >= ?": span.start, f"{sort} <= ?": span.end}
        given = {test: value for test, value in tests.items() if value is not None}
        with self._guarded():
            return self._db.execute(
                f"SELECT {columns} FROM items WHERE {' AND '.join(given)}"
                f" ORDER BY {sort} {'DESC' if span.descending else 'ASC'} LIMIT ?",
                [*given.values(), -1 if span.limit is None else span.limit],
            ).fetchall()

    def _connect(self) -> sqlite3.Connection:
        path = self._path
        try:
            in_memory = not self._create and not (path.exists() and path.stat().st_size)
            if not in_memory and not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.touch(mode=0o600)  # it may come to hold secrets that were typed in plain
        except OSError as error:
            raise BlackboardError(f"cannot create the database {path}: {error.strerror}") from None
        place = ":memory:" if in_memory else path
        connection = sqlite3.connect(
            place, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        # Damaged bytes then spoil one record, and not every query that meets it.
        connection.text_factory = methodcaller("decode", "utf-8", "replace")
        return connection

    def _prepare(self) -> None:
        with self._transaction("DEFERRED"):
            self._version = self._stored_version()
        if not self._version:
            with self._transaction("IMMEDIATE"):
                if not self._stored_version():  # another process may have been quicker
                    for statement in _SCHEMA:
                        self._db.execute(statement)
        self._use_write_ahead_log()
        self._db.execute("PRAGMA synchronous = NORMAL")

    def _stored_version(self) -> int:
        """The file's format version, or 0 if it is blank."""
        owner, version, tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if (owner, version, tables) == (0, 0, 0):
            return 0
        if owner != APPLICATION_ID:
            raise BlackboardError(
                f"{self._path} is another program's database. Choose another file with --db"
            )
        if version > FORMAT_VERSION:
            raise BlackboardError(f"{self._path} was written by a newer version. Upgrade ivy-heartbeat")
        return int(version)

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for other connections when it changes the journal mode.
        give_up_at = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up_at:
                    raise
                time.sleep(0.01)

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)  # the primary code
                message = f"cannot use the database {self._path}: {error}"
                if remedy:
                    raise StoreUnavailable(f"{message}. {remedy}") from error
                raise BlackboardError(message) from error

    @contextlib.contextmanager
    def _transaction(self, mode: str) -> Iterator[None]:
        with self._guarded(), self._db:
            self._db.execute(f"BEGIN {mode}")
            yield


def _stage(
    writes: Sequence[Write], revisions: dict[Key, str | None], changes: dict[Key, Item | None]
) -> BlackboardError | None:
    """Adds one commit to the changes and the revisions, if all its conditions hold."""
    for write in writes:
        stored = revisions[write.key]
        if stored != write.expected and not (isinstance(write, Put) and stored == write.item.revision):
            return Conflict(f"{'/'.join(write.key)} was changed by someone else")
    for write in writes:
        if isinstance(write, Put):
            changes[write.key], revisions[write.key] = write.item, write.item.revision
        elif isinstance(write, Delete):
            changes[write.key] = revisions[write.key] = None
    return None


def _row(item: Item) -> list[object]:
    expiry = None if item.expires_at is None else item.expires_at // SECOND
    row: list[object] = [*item.key, item.data, item.revision, item.format, expiry]
    for index, _ in _INDEX_PLACES:
        row += item.indexes.get(index, (None, None))
    return row


def _item(row: Sequence[Any]) -> Item:
    indexes = {}
    for index, column in _INDEX_PLACES:
        if row[column] is not None:
            indexes[index] = _key(row[column : column + 2])
    expires_at = None if row[5] is None else row[5] * SECOND
    return Item(_key(row[:2]), row[2], row[3], row[4], expires_at, indexes)
