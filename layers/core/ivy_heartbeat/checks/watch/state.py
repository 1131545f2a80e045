"""What a watch remembers from one look to the next: digests and verdicts, never an item's text."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, field
from msgspec.structs import asdict, fields

from ivy_heartbeat.checks.watch.items import DIGEST_LENGTH, Item
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.structs import Frozen, replace

# An item's answer, or the verdict on a part of it. A part that has none yet holds its count of confused
# replies instead, as a digit.
YES, NO = "y", "n"
UNJUDGED = "b"  # it was part of the baseline, or the watch has no question
GIVEN_UP = "?"  # it has been told as "could not be judged"
ANY_TEXT = "*"  # in place of a digest: whatever the item's text turns out to be, it is no change

MAX_ITEMS = 6000
_ITEM_BYTES = 55  # set aside for each item, so that one that waits has room for its verdict
MAX_ITEMS_BYTES = MAX_ITEMS * _ITEM_BYTES
_MAX_DEPARTED = 1000  # items that are remembered after they have left the source
_JSON_BYTES = DIGEST_LENGTH + 6  # an item's key, with quotes and separators


class Seen(Frozen):
    """What is remembered of one item. It is stored as its values, in this order, joined by commas."""

    digest: str = ""  # of its text when it was last dealt with; empty if it never was
    answer: str = ""
    alias: str = ""
    judged_minute: int = 0  # since 1970
    parts: str = ""  # the verdict on each text that was put to the model; see `verdicts`
    waits: int = 0  # 1 if it has yet to be dealt with
    left_minute: int = 0  # when it was first missed in the source
    lines: str = ""  # see `lines.line_digests`
    # The rest is for `only_added`.
    line_count: int = 0
    next_line: str = ""  # a digest of the first line that waits
    offset: int = 0  # how many bytes of a file have been dealt with
    fingerprint: str = ""  # of those bytes
    inode: int = 0

    def encode(self) -> str:
        return ",".join(str(getattr(self, name) or "") for name in _FIELDS).rstrip(",")

    @classmethod
    def decode(cls, text: str) -> "Seen":
        pairs = zip(_FIELDS.items(), text.split(","), strict=False)
        return cls(**{name: kind(value) for (name, kind), value in pairs if value})

    @property
    def verdicts(self) -> dict[str, str]:
        """The verdicts in `parts`, by the digest of their text."""
        return {part[:DIGEST_LENGTH]: part[DIGEST_LENGTH:] for part in self.parts.split()}

    def with_verdicts(self, verdicts: Mapping[str, str]) -> "Seen":
        return replace(self, parts=" ".join(key + verdict for key, verdict in verdicts.items()))


_FIELDS: dict[str, Any] = {each.name: type(each.default) for each in fields(Seen)}


class SeenItems:
    """The items that a watch remembers, within the limit on its state."""

    def __init__(self, stored: Mapping[str, str]) -> None:
        self._seen = {key: Seen.decode(text) for key, text in stored.items()}
        self._bytes = sum(map(_size, self._seen.values()))

    def __contains__(self, key: object) -> bool:
        return key in self._seen

    def all(self) -> dict[str, Seen]:
        return dict(self._seen)

    def get(self, key: str) -> Seen:
        return self._seen.get(key) or Seen()

    def has_room(self, key: str, seen: Seen, more_bytes: int = 0) -> bool:
        """True if this can be remembered of the item, and then grow by `more_bytes`."""
        present = _size(self._seen[key]) if key in self._seen else 0
        growth = _size(seen, more_bytes) - present
        return growth <= 0 or self._bytes + growth <= MAX_ITEMS_BYTES

    def put(self, key: str, seen: Seen) -> None:
        if seen != self._seen.get(key):
            self.forget(key)
            self._seen[key] = seen
            self._bytes += _size(seen)

    def forget(self, key: str) -> None:
        if key in self._seen:
            self._bytes -= _size(self._seen.pop(key))

    def recognise(self, items: Sequence[Item]) -> None:
        """Moves what is remembered to each item's present key, for sources that renumber their items.

        An item is matched by key and alias together, failing that by its alias, and last by its key.
        """
        moved = [item for item in items if item.alias and self.get(item.key).alias != item.alias]
        in_place = {item.key for item in items} - {item.key for item in moved}
        spare = {key: seen for key, seen in self._seen.items() if key not in in_place}
        by_alias: dict[str, list[str]] = {}
        for key, seen in spare.items():
            by_alias.setdefault(seen.alias, []).append(key)
        matched = {}
        for item in moved:
            if by_alias.get(item.alias):
                old_key = by_alias[item.alias].pop()
                matched[item.key] = spare.pop(old_key)
                self.forget(old_key)
        for item in moved:
            if seen_before := matched.get(item.key) or spare.get(item.key):
                self.put(item.key, replace(seen_before, alias=item.alias))

    def encode(self) -> dict[str, str]:
        """Gives the form to store. Items that have left get the room that remains, the latest first."""
        stored = {key: seen.encode() for key, seen in self._seen.items() if not seen.left_minute}
        departed = sorted((-seen.left_minute, key) for key, seen in self._seen.items() if seen.left_minute)
        room = MAX_ITEMS_BYTES - self._bytes
        for count, (when, key) in enumerate(departed):
            text = self._seen[key].encode()
            room -= len(text) + _JSON_BYTES
            # All that left last are kept, since a source that was briefly empty brings them all back.
            if room < 0 or (count >= _MAX_DEPARTED and when != departed[0][0]):
                break
            stored[key] = text
        return stored


def _size(seen: Seen, more_bytes: int = 0) -> int:
    """The room that an item takes. One that has left takes none, as it is dropped when room is short."""
    return 0 if seen.left_minute else max(_ITEM_BYTES, len(seen.encode()) + _JSON_BYTES + more_bytes)


class WatchState(Struct, kw_only=True):
    """A watch's check state. It holds nothing that varies between two looks that find the same."""

    # Digests of the keys that the items were remembered under; see `edits.py`.
    source: str = ""
    view: str = ""
    ask: str = ""
    contains: list[str] = field(default_factory=list)

    started: bool = False  # the first look is complete
    items: dict[str, str] = field(default_factory=dict)  # see `SeenItems`
    behind_since: int = 0  # since when looks have left something undone
    resting_under: str = ""  # after the finding of a `once` watch, a digest of its definition
    limit_told_on: str = ""  # the last day on which the user was told that the calls were used up

    # For `status` and the dashboard.
    item_count: int = 0
    waiting: int = 0
    waiting_for: str = ""
    waiting_titles: list[str] = field(default_factory=list)
    model_calls: int = 0
    findings: int = 0

    @classmethod
    def decode(cls, stored: JsonObject) -> "WatchState":
        return cls(**{name: stored[name] for name in cls.__struct_fields__ if name in stored})

    def encode(self) -> JsonObject:
        return {name: value for name, value in asdict(self).items() if value}


def calls_account(task_name: str) -> str:
    """Names the account under which a watch's model calls of each day are counted."""
    return f"watch {task_name}"
