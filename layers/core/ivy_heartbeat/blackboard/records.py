"""The base of every repository: typed records in, table items out."""

import functools
import logging
import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar, get_args

import msgspec

from ivy_heartbeat.blackboard.table import (
    FORMAT_VERSION,
    BlackboardError,
    Conflict,
    DamagedRecord,
    Delete,
    Index,
    Item,
    Key,
    Put,
    Range,
    Require,
    Table,
    Write,
    commit,
)
from ivy_heartbeat.blackboard.upgrade import fields_of, upgraded_data
from ivy_heartbeat.model.clock import Clock
from ivy_heartbeat.model.errors import TooLarge
from ivy_heartbeat.model.record import Frozen, JsonObject, Record, new_token, replace, time_key

R = TypeVar("R", bound=Record)
T = TypeVar("T")

MAX_RECORD_BYTES = 350_000  # DynamoDB takes 400 KB, keys included
MAX_EXAMINED = 1000  # records that one filtered page looks at
WAKE_PARTITION = "wake"
SINGLETONS = "singleton"
MAX_PAGES = 100  # a filter looks at this many pages, and then says that there may be more
REQUEST_SECONDS = 12  # or for this long, where it serves a request; API Gateway waits for 29
_CONFLICT_ATTEMPTS = 20

REPOSITORIES: dict[str, type["Repository[Any]"]] = {}  # by kind

logger = logging.getLogger(__name__)


class Page(Frozen, Generic[T]):
    items: list[T]
    cursor: str | None  # where the next page starts; a page can be short, even empty, and have one


ReadPage = Callable[[int, str | None], Page[T]]  # takes a limit and a cursor


def full_page(read: ReadPage[T], limit: int, cursor: str | None, seconds: float = REQUEST_SECONDS) -> Page[T]:
    """Reads until it has `limit` records. It has fewer only at the end, or after `MAX_PAGES` or `seconds`."""
    found: list[T] = []
    give_up_at = time.monotonic() + seconds
    for _ in range(MAX_PAGES):
        page = read(min(limit - len(found), MAX_EXAMINED), cursor)
        found += page.items
        if not (cursor := page.cursor) or len(found) >= limit or time.monotonic() > give_up_at:
            break
    return Page(found, cursor)


def every_record(read: ReadPage[T]) -> Iterator[T]:
    page = read(MAX_EXAMINED, None)
    yield from page.items
    while page.cursor:
        page = read(MAX_EXAMINED, page.cursor)
        yield from page.items


def wake_key(at: int) -> Key:
    return Key(WAKE_PARTITION, time_key(at))


def retry_on_conflict(attempt: Callable[[], T]) -> T:
    """Runs a read, a change and a commit again until nobody else has written in between."""
    for tries in range(_CONFLICT_ATTEMPTS):
        try:
            return attempt()
        except Conflict:
            time.sleep(random.uniform(0, 0.005 * tries))
    raise Conflict("the record is being changed by too many writers at once. Try again")


def _as_json_value(value: object) -> object:
    """Converts what msgspec cannot write, such as a path, or a plug-in's own kind of text or number."""
    for kind in (str, int, float):
        if isinstance(value, kind):
            return kind(value)
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value)


_encoder = msgspec.json.Encoder(enc_hook=_as_json_value)


def _convert(fields: JsonObject, record_type: type[R]) -> R | None:
    """Gives None if the fields make no such record."""
    try:
        return msgspec.convert(fields, record_type, strict=False)
    except msgspec.ValidationError:
        return None


@functools.lru_cache(maxsize=1000)
def _warn_once(key: Key, revision: str, consequence: str) -> None:
    logger.warning("the stored record %r is damaged, and is %s", "/".join(key), consequence)


class Repository(Generic[R]):
    """Reads and writes one kind of record. A subclass names the record type and gives each record its key.

    Its `kind` is the name of its partitions, up to their first #. A write succeeds only if the stored
    record is still the one that was read.
    """

    kind: str
    record_type: type[R]

    def __init_subclass__(cls, kind: str = "") -> None:
        super().__init_subclass__()
        if kind:
            [cls.record_type] = get_args(vars(cls)["__orig_bases__"][0])  # the Span of Repository[Span]
            cls.kind, REPOSITORIES[kind] = kind, cls

    def __init__(self, table: Table, clock: Clock) -> None:
        self._table = table
        self._clock = clock

    def key(self, record: R) -> Key:
        raise NotImplementedError

    def indexes(self, record: R) -> Mapping[Index, Key]:
        return {}

    def expires_at(self, record: R) -> int | None:
        return None

    def stored_form(self, record: R) -> object:
        """Gives the value whose JSON is stored. `from_item` reads it back."""
        return replace(record, revision=None)

    def from_item(self, item: Item) -> R:
        data = item.data if item.format == FORMAT_VERSION else upgraded_data(item, self._table)
        record = msgspec.json.decode(data, type=self.record_type, strict=False)
        if self.key(record) != item.key:
            raise DamagedRecord(f"the key of the record {'/'.join(item.key)} does not match its data")
        return replace(record, revision=item.revision)

    def put(self, record: R) -> Put:
        data = _encoder.encode(self.stored_form(record))
        if len(data) > MAX_RECORD_BYTES:
            raise TooLarge(f"a record of {len(data):,} bytes is over the limit of {MAX_RECORD_BYTES:,}")
        item = Item(
            key=self.key(record),
            data=data.decode(),
            revision=new_token(),
            expires_at=self.expires_at(record),
            indexes=self.indexes(record),
        )
        return Put(item, record.revision)

    def delete(self, record: R) -> Delete:
        return Delete(self.key(record), record.revision)

    def unchanged(self, record: R) -> Require:
        return Require(self.key(record), record.revision)

    def save(self, record: R, *others: Write) -> R:
        """Commits the record with the other writes, and gives it with its new revision."""
        write = self.put(record)
        commit(self._table, write, *others)
        return replace(record, revision=write.item.revision)

    def stand_in(self, item: Item) -> JsonObject | None:
        """Gives values for the required fields of a damaged record, or None to leave such a record out.

        A kind of record that must not go missing unnoticed defines this, and its users look at `damaged`.
        """
        return None

    def decode(self, item: Item) -> R:
        """Reads a record from an item. Raises `DamagedRecord` unless all of it is sound."""
        if item.format > FORMAT_VERSION:
            raise BlackboardError(
                f"the blackboard holds format {item.format} and this version reads up to {FORMAT_VERSION}. "
                "Upgrade ivy-heartbeat"
            )
        try:
            return self.from_item(item)
        except (msgspec.DecodeError, ValueError, RecursionError):
            raise DamagedRecord(f"the record {'/'.join(item.key)} is damaged") from None

    def recover(self, item: Item) -> R | None:
        """Reads a record, or what can be saved of a damaged one, so that it does not stop the others."""
        try:
            return self.decode(item)
        except DamagedRecord:
            stand_in = self.stand_in(item)
        _warn_once(item.key, item.revision, "left out" if stand_in is None else "read as far as it is sound")
        if stand_in is None:
            return None
        # Keep each stored field that fits. Where that would change the key, the stand-in wins.
        sound = {
            name: value
            for name, value in fields_of(upgraded_data(item, self._table)).items()
            if _convert(stand_in | {name: value}, self.record_type)
        }
        marks = {"damaged": True, "revision": item.revision}
        record = _convert(stand_in | sound | marks, self.record_type)
        if record and self.key(record) == item.key:
            return record
        return _convert(sound | stand_in | marks, self.record_type)

    def _get(self, key: Key) -> R | None:
        return next(iter(self._get_many([key])), None)

    def _get_many(self, keys: Iterable[Key]) -> list[R]:
        """Reads the records that exist, in the order asked for."""
        wanted = list(keys)
        found = self._table.get_many(wanted) if wanted else {}
        return [record for key in wanted if key in found and (record := self.recover(found[key]))]

    def _all(self, span: Range, index: Index | None = None) -> list[R]:
        return [record for _, record in self._read(span, index) if record]

    def _page(
        self,
        span: Range,
        limit: int,
        cursor: str | None = None,
        *,
        index: Index | None = None,
        keep: Callable[[R], bool] = lambda record: True,
    ) -> Page[R]:
        """Up to `limit` records that `keep` accepts. Sort keys must be unique within the span."""
        found: list[R] = []
        examined = 0
        size = limit
        while True:
            # Two more than needed: the cursor's own row, and one that shows whether there is a next page.
            rows = [row for row in self._read(span.from_cursor(cursor, size + 2), index) if row[0] != cursor]
            for position, (sort, record) in enumerate(rows[:size], start=1):
                cursor = sort
                if record and keep(record):
                    found.append(record)
                if len(found) == limit:
                    return Page(found, cursor if position < len(rows) else None)
            examined += size
            if len(rows) <= size or examined >= MAX_EXAMINED:
                return Page(found, cursor if len(rows) > size else None)
            size = min(MAX_EXAMINED - examined, 4 * size + 100)

    def _read(self, span: Range, index: Index | None) -> list[tuple[str, R | None]]:
        """Each sort key in the span with its record, or None where that has expired or just gone."""
        rows: list[tuple[str, Item | None]]
        if index is None:
            rows = [(item.key.sort, item) for item in self._table.query(span)]
        else:
            entries = self._table.query_index(index, span)
            items = self._table.get_many([entry.key for entry in entries])
            rows = [(entry.sort, items.get(entry.key)) for entry in entries]
        now = self._clock()
        return [
            (sort, self.recover(item) if item and not item.has_expired(now) else None) for sort, item in rows
        ]


class FlatRepository(Repository[R]):
    """Keeps its records in one partition, each under the value of one of its fields."""

    key_field = "id"

    def key(self, record: R) -> Key:
        return Key(self.kind, getattr(record, self.key_field))

    def find(self, id: str) -> R | None:
        return self._get(Key(self.kind, id))

    def get_many(self, ids: Iterable[str]) -> list[R]:
        return self._get_many(Key(self.kind, id) for id in ids)

    def all(self) -> list[R]:
        return self._all(Range(self.kind))


class Singleton(Repository[R]):
    """A record of which there is one. Until it is first stored, it reads as its defaults."""

    def key(self, record: R | None = None) -> Key:
        return Key(SINGLETONS, self.kind)

    def stand_in(self, item: Item) -> JsonObject:
        return {}

    def get(self) -> R:
        return self._get(self.key()) or self.record_type()

    def update(self, change: Callable[[R], R]) -> R:
        return retry_on_conflict(lambda: self.save(replace(change(self.get()), damaged=False)))
