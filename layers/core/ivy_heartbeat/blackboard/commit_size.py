"""Keeps commits within what one DynamoDB transaction takes: 100 items and 4 MB."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from ivy_heartbeat.blackboard.table import MAX_WRITES_PER_COMMIT, Put, Write

T = TypeVar("T")

MAX_BYTES_PER_COMMIT = 4_000_000
_LARGEST_ITEM = 400_000
_OVERHEAD = 300  # of a write: the names of its attributes, its revisions and its condition


def size_of(write: Write) -> int:
    """The bytes that a write adds to a transaction, at most. A delete or a condition sends only its key."""
    texts = [*write.key]
    if isinstance(write, Put):
        texts += [write.item.data, *(part for key in write.item.indexes.values() for part in key)]
    return _OVERHEAD + len("".join(texts).encode(errors="replace"))


def fits(writes: Sequence[Write], *, spare: int = 0) -> bool:
    """True if these writes, and `spare` more of any size, can be one commit."""
    if (len(writes) + spare) * _LARGEST_ITEM <= MAX_BYTES_PER_COMMIT:
        return True  # so few need not be measured
    return _is_within_limits(len(writes), sum(map(size_of, writes)), spare)


def in_commits(
    values: Iterable[T], writes_of: Callable[[T], Sequence[Write]], *, spare: int = 0
) -> Iterator[list[T]]:
    """Splits values, in order, into batches whose writes fit one commit together with `spare` more."""
    batch: list[T] = []
    count = size = 0
    for value in values:
        writes = writes_of(value)
        own_size = sum(map(size_of, writes))
        if batch and not _is_within_limits(count + len(writes), size + own_size, spare):
            yield batch
            batch, count, size = [], 0, 0
        batch.append(value)
        count, size = count + len(writes), size + own_size
    if batch:
        yield batch


def packed(groups: Iterable[Sequence[Write]], *, spare: int = 0) -> Iterator[list[Write]]:
    """Packs groups of writes into commits. Only a group that is larger than a commit is split."""
    parts = (part for group in groups for part in in_commits(group, lambda write: [write], spare=spare))
    for batch in in_commits(parts, lambda part: part, spare=spare):
        yield [write for part in batch for write in part]


def _is_within_limits(count: int, size: int, spare: int) -> bool:
    return count + spare <= MAX_WRITES_PER_COMMIT and size + spare * _LARGEST_ITEM <= MAX_BYTES_PER_COMMIT
