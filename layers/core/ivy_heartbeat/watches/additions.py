"""Finds the lines that were added to a text or a file since its bookmark, for `only_added`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.record import Frozen, replace
from ivy_heartbeat.net.text import decode_plain
from ivy_heartbeat.watches import logs
from ivy_heartbeat.watches.evidence import TextRules, text_digest
from ivy_heartbeat.watches.items import MIN_TURNOVER, NO_OVERLAP, UTF16_MARKS, Unreadable, reading
from ivy_heartbeat.watches.logs import SMALL_FILE_BYTES, LogFile
from ivy_heartbeat.watches.state import ANY_TEXT, FileStart, Seen
from ivy_heartbeat.watches.steps import Reading

# How far the lines have been dealt with: which file, if a rotated one comes first, and where in it.
Position = tuple[int, int]


class Additions(Frozen):
    lines: Iterator[tuple[str, Position]]  # each with the position after it; an empty one only moves that on
    bookmark: Callable[[Position], Seen]  # gives what to remember, so that the next look starts from there
    gap: str = ""  # says why lines may have come and gone since the last look
    has_lost_lines: bool = False  # there is a sign that some have
    remark: str = ""
    count: int = 0  # of the lines, if it is known before they are read


def added_to_text(lines: list[str], seen: Seen, rules: TextRules) -> Additions:
    gap = remark = ""
    if seen.digest in (ANY_TEXT, text_digest(lines)):
        added = []
    elif seen.digest == text_digest(lines[: seen.line_count]):
        added = list(range(seen.line_count, len(lines)))
    else:
        added = rules.added(seen.lines, lines)
        if seen.line_count and not seen.lines:
            remark = "has too many lines to compare, so all of them count as added"
        elif MIN_TURNOVER <= seen.line_count <= len(added) == len(lines):
            gap = NO_OVERLAP

    def bookmark(position: Position) -> Seen:
        waiting = set(added[position[1] :])
        return text_bookmark([line for at, line in enumerate(lines) if at not in waiting], rules)

    found = [(lines[index], (0, count)) for count, index in enumerate(added, 1)]
    return Additions(iter([*found, ("", (0, len(added)))]), bookmark, gap, remark=remark, count=len(added))


def text_bookmark(lines: list[str], rules: TextRules) -> Seen:
    return Seen(digest=text_digest(lines), line_count=len(lines), lines=rules.line_digests(lines))


def end_of_file(path: Path, rules: TextRules) -> Seen:
    with _open_utf8(path) as log:
        return _file_bookmark(log, log.size, rules, None if log.size else logs.newest_rotation(path))


@contextmanager
def added_to_file(path: Path, seen: Seen, look: Reading) -> Iterator[Additions]:
    """Gives what was appended, starting with the rest of any file that the log was rotated to."""
    rules = look.rules
    with _open_utf8(path) as log, ExitStack() as files:
        rotated, offset = logs.rotated_since(path, log, seen)
        unread, is_lost = rotated, False
        if rotated:
            listed = {item.path for item in look.listing.items}  # these are read as items of their own
            unread = [each for each in rotated if each not in listed]
            is_lost = any(each.suffix in logs.UNKNOWN_PACKINGS for each in unread)
            if is_lost or unread[:1] != rotated[:1]:
                unread, offset = [] if is_lost else unread, 0
        elif not seen.digest or log.continues(seen):
            offset = seen.offset
        elif edited := _edited(log, seen, rules):
            yield edited
            return
        else:
            times = (each.stat().st_mtime * SECOND for each in logs.rotations(path))
            is_lost = bool(seen.waits) or any(at >= look.last_read_at for at in times)
        series = [*(files.enter_context(logs.open_log(each, unpack=True)) for each in unread), log]
        follows = [seen.follows if unread or offset else logs.newest_rotation(path)]  # for each of the series
        for old in series[:-1]:
            follows.append(old.start(old.size) if old.size else follows[-1])
        is_replaced = is_lost or (not rotated and offset < seen.offset)
        yield Additions(
            _appended(series, offset, rules),
            lambda position: _file_bookmark(series[position[0]], position[1], rules, follows[position[0]]),
            "was replaced or cut short, and is read from its start" if is_replaced else "",
            is_lost,
        )


@contextmanager
def _open_utf8(path: Path) -> Iterator[LogFile]:
    with reading(path.name), logs.open_log(path) as log:
        if log.read(0, 2) in UTF16_MARKS:
            raise Unreadable(
                f"{path.name} is UTF-16, which only_added cannot follow. Have it written as UTF-8"
            )
        yield log


def _appended(series: list[LogFile], offset: int, rules: TextRules) -> Iterator[tuple[str, Position]]:
    for index, log in enumerate(series):
        before = 0 if index else offset
        yield "", (index, before)
        for raw, after in log.raw_lines(before):
            *first, last = _lines(raw, rules) or [""]
            for line in first:  # as with a lone CR inside the line
                yield line, (index, before)
            yield last, (index, after)
            before = after


def _edited(log: LogFile, seen: Seen, rules: TextRules) -> Additions | None:
    """Gives the lines that an edit has put anywhere into a small file. None if the file was replaced."""
    if log.size > SMALL_FILE_BYTES or seen.digest == ANY_TEXT:
        return None
    lines = _lines(log.read(0, log.size), rules)
    text = added_to_text(lines, seen, rules)
    # It is an edit if most old lines remain, or half do and some are new.
    if 2 * (len(lines) - text.count) + bool(text.count) <= seen.line_count:
        return None
    end = _file_bookmark(log, log.size, rules, None)
    return Additions(text.lines, lambda at: end if at[1] == text.count else text.bookmark(at))


def _file_bookmark(log: LogFile, offset: int, rules: TextRules, follows: FileStart | None) -> Seen:
    is_small = offset <= SMALL_FILE_BYTES
    seen = text_bookmark(_lines(log.read(0, offset), rules), rules) if is_small else Seen(digest=ANY_TEXT)
    seen = replace(seen, offset=offset, fingerprint=log.start(offset).fingerprint, inode=log.inode)
    return seen if offset else replace(seen, follows=follows)


def _lines(data: bytes, rules: TextRules) -> list[str]:
    return rules.lines(decode_plain(data))
