"""What a watch remembers from one look to the next: digests, verdicts and the titles of items that wait."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, field
from msgspec.structs import asdict, fields

from ivy_heartbeat.model.record import Frozen, JsonObject, replace
from ivy_heartbeat.watches.items import DIGEST_LENGTH, Item

# An item's answer, or the verdict on a part of it. A part that has none yet holds its count of confused
# replies instead, as a digit.
YES, NO = "y", "n"
UNJUDGED = "b"  # it was part of the baseline, or the watch has no question
GIVEN_UP = "?"  # it has been told as "could not be judged"
TOLD = "t"  # this text was told under an earlier question, so it is not told again
ANY_TEXT = "*"  # in place of a digest: whatever the item's text turns out to be, it is no change
IN_BACKLOG = 2  # as `Seen.waits`
AFTER_EDIT = 3  # as `Seen.waits`: it was dealt with before an edit, and no look has met it since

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
    waits: int = 0  # 1, IN_BACKLOG or AFTER_EDIT if it has yet to be dealt with
    left_minute: int = 0  # when it was first missed in the source
    lines: str = ""  # see `lines.line_digests`
    # The next six are for `only_added`.
    line_count: int = 0
    next_line: str = ""  # a digest of the first line that waits
    offset: int = 0  # how many bytes of a file have been dealt with
    fingerprint: str = ""  # of those bytes
    inode: int = 0
    follows: str = ""  # at offset 0, which rotated file came before; see `additions.rotated_since`
    matches: int = 0  # how many of its lines `contains` matched
    # While it waits, its title and link, to name it by if it leaves. They are stored apart, as room allows.
    label: tuple[str, str] | None = None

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


_FIELDS: dict[str, Any] = {each.name: type(each.default) for each in fields(Seen) if each.name != "label"}


class SeenItems:
    """The items that a watch remembers, within the limit on its state."""

    def __init__(self, stored: Mapping[str, str], labels: Mapping[str, list[str]]) -> None:
        self._seen = {key: Seen.decode(text) for key, text in stored.items()}
        for key, (title, link) in labels.items():
            if key in self._seen:
                self._seen[key] = replace(self._seen[key], label=(title, link))
        self._bytes = sum(map(_size, self._seen.values()))

    def __contains__(self, key: object) -> bool:
        return key in self._seen

    def all(self) -> dict[str, Seen]:
        return dict(self._seen)

    def waiting(self) -> dict[str, Seen]:
        return {key: seen for key, seen in self._seen.items() if seen.waits and not seen.left_minute}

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

    def recognise(self, items: Sequence[Item]) -> list[Seen]:
        """Moves what is remembered to each item's present key, for sources that renumber their items.

        An item is matched by key and alias together, failing that by its alias, and last by its key.
        Gives the waiting items whose keys have passed to others.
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
        taken = (spare.get(item.key) for item in moved)
        return [seen for seen in taken if seen and seen.waits and not seen.left_minute]

    def encode(self) -> tuple[dict[str, str], dict[str, list[str]]]:
        """Gives the items and the labels to store.

        The room that remains goes to items that have left, the latest first, and then to labels.
        """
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
        labels = {}
        for key, seen in sorted(self.waiting().items(), key=lambda each: each[1].waits):
            room -= len(json.dumps(seen.label, ensure_ascii=False).encode()) + _JSON_BYTES
            if seen.label and room >= 0:
                labels[key] = list(seen.label)
        return stored, labels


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
    labels: dict[str, list[str]] = field(default_factory=dict)
    read_until: int = 0  # while the source cannot be read, when it last was
    behind_since: int = 0  # while looks leave something undone, when one last did not
    destination: str = ""  # see `Listing`
    backlog_calls: dict[str, int] = field(default_factory=dict)  # on the last day that had any, by its date
    gap_told_at: int = 0  # when the user was last told that items may come and go between two looks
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
