"""Examines only the lines that were added to an item since the last look."""

import contextlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.record import Frozen, replace
from ivy_heartbeat.model.text import counted, shorten
from ivy_heartbeat.watches import additions
from ivy_heartbeat.watches.additions import Additions, LogFile, Position, TextAdditions
from ivy_heartbeat.watches.evidence import MAX_EXCERPT_LENGTH, Evidence
from ivy_heartbeat.watches.items import (
    LINE_DIGEST_LENGTH,
    UTF16_MARKS,
    Item,
    Unreadable,
    compared,
    digest,
    text_digest,
    wrapped,
)
from ivy_heartbeat.watches.judge import MAX_JUDGED_CHARS, seconds_left
from ivy_heartbeat.watches.sources.file import reading
from ivy_heartbeat.watches.state import ANY_TEXT, GIVEN_UP, NO, YES, Seen
from ivy_heartbeat.watches.steps import MIN_TURNOVER, NO_OVERLAP, Change, Doubt, Examiner

_MAX_BATCHES_AHEAD = 100  # that are judged behind one that has to wait
_MAX_COUNTED = 1000  # batches that wait; counting more would mean reading all of a huge log at each look
_SAMPLE_LINES = 20
_GAP = "Some added lines are no longer there, or were rotated to a file that is gone or cannot be read."
_GROWTH_BYTES = 80 + 16 * _MAX_BATCHES_AHEAD


class _Batch(Struct):
    """As many added lines as one call can hold. To the user it is an item."""

    lines: list[str]
    end: Position | None  # None if it ends inside a line

    @property
    def key(self) -> str:
        return digest(*map(compared, self.lines))


class _Opened(Frozen):
    evidence: Evidence
    added: Additions
    gap: str = ""  # says why lines may have come and gone since the last look
    has_lost_lines: bool = False  # and there is a sign that some have


class AddedLines(Examiner):
    def follow_rotations(self) -> None:
        """When a glob also matches the name that a log was rotated to, moves the log's bookmark there."""
        by_path = {item.path: item for item in self.listing.items if item.path}
        moves = {}
        for path, item in by_path.items():
            with contextlib.suppress(OSError), additions.open_log(path) as log:
                seen = self.remembered(item)
                rotated = additions.rotated_since(path, log, seen)[0] if not seen.follows else []
                if rotated and (heir := by_path.get(rotated[0])):
                    moves[item.key] = (heir.key, seen)
        for key in moves:
            self.seen.forget(key)
        for key, seen in moves.values():
            self.seen.put(key, seen)

    def change(self, item: Item) -> Change:
        seen = self.remembered(item)
        if item.key not in self.seen:
            return "baseline" if self.is_baseline else "new"
        if item.path:
            with reading(item.path.name), additions.open_log(item.path) as log:
                is_same = (log.size, log.inode) == (seen.offset, seen.inode) and log.continues(seen)
                is_same &= bool(log.size) or seen.follows == additions.newest_rotation(item.path)
        elif seen.digest == ANY_TEXT:
            return "baseline"
        else:
            is_same = seen.digest == text_digest(self.rules.lines(item.read().text))
        return "unchanged" if is_same and not seen.waits else "changed"

    def examine(self, item: Item) -> None:
        seen = self.remembered(item)
        if self.joins_baseline(item):
            if self.reserve_room(item, end := self._end_of(item)):
                self.seen.put(item.key, end)
                self.tally.baseline += 1
            return
        if not self.reserve_room(
            item, seen, _GROWTH_BYTES + LINE_DIGEST_LENGTH * self.line_limit - len(seen.lines)
        ):
            return
        with self._opened(item, seen) as opened:
            evidence, added = opened.evidence, opened.added
            if opened.has_lost_lines:
                self.tally.give_up(evidence.finding(_GAP), Doubt.LEFT)
            elif opened.gap:
                self.tally.gaps.append(f"{shorten(evidence.title, 60)} {opened.gap}")
            if opened.gap and item.path:  # move on even if the new lines wait, so that the gap is told once
                seen = added.bookmark((0, 0))
            seen = self._judge(evidence, added, seen) if self.config.ask else self._tell(evidence, added)
            self.seen.put(item.key, seen)

    def sample(self, item: Item, change: Change) -> Evidence:
        seen = self.remembered(item) if change == "changed" else Seen()
        with self._opened(item, seen) as opened:
            lines = (line for line, _ in opened.added.lines() if line)
            return replace(opened.evidence, lines=list(islice(lines, _SAMPLE_LINES)))

    def _end_of(self, item: Item) -> Seen:
        if not item.path:
            return additions.text_bookmark(self.rules.lines(item.read().text), self.line_limit)
        with reading(item.path.name), additions.open_log(item.path) as log:
            _refuse_utf16(item.path, log)
            return _in_sequence([log], item.path, log.size)[0].bookmark(log.size, self.rules, self.line_limit)

    @contextlib.contextmanager
    def _opened(self, item: Item, seen: Seen) -> Iterator[_Opened]:
        if not item.path:
            evidence = self.rules.evidence(item.read())
            text = self._text_additions(evidence.lines, seen)
            if text.is_replaced:
                remark = "has too many lines to compare, so all of them count as added"
                self.tally.remarks.append(f"{shorten(evidence.title, 60)} {remark}")
            is_all_new = MIN_TURNOVER <= seen.line_count <= len(text.added) == len(evidence.lines)
            yield _Opened(evidence, text, NO_OVERLAP if is_all_new and not text.is_replaced else "")
            return
        evidence = Evidence(self.rules.title(item.title), "", [], "")
        with reading(item.path.name), contextlib.ExitStack() as files:
            log = files.enter_context(additions.open_log(item.path))
            _refuse_utf16(item.path, log)
            rotated, offset = additions.rotated_since(item.path, log, seen)
            listed = {each.path for each in self.listing.items} if rotated else ()
            unread = [path for path in rotated if path not in listed]  # the others are items themselves
            is_lost = any(path.suffix in additions.UNKNOWN_PACKINGS for path in unread)
            if not rotated and (not seen.digest or log.continues(seen)):
                offset = seen.offset
            elif not rotated and (edited := self._edited(log, seen)):
                yield _Opened(evidence, edited)
                return
            elif not rotated:
                times = (path.stat().st_mtime * SECOND for path in additions.rotations(item.path))
                is_lost = bool(seen.waits) or any(at >= self.last_read_at for at in times)
            elif is_lost or unread[:1] != rotated[:1]:
                unread, offset = [] if is_lost else unread, 0
            old = [files.enter_context(additions.open_log(path, unpack=True)) for path in unread]
            logs = _in_sequence([*old, log], item.path, offset, seen.follows)
            is_replaced = is_lost or (not rotated and offset < seen.offset)
            gap = "was replaced or cut short, and is read from its start" if is_replaced else ""
            yield _Opened(
                evidence, additions.AppendedLines(logs, offset, self.rules, self.line_limit), gap, is_lost
            )

    def _edited(self, log: LogFile, seen: Seen) -> Additions | None:
        """Compares a small file line by line, if most of its old lines are still there."""
        if log.size > additions.SMALL_FILE_BYTES or seen.digest == ANY_TEXT:
            return None
        lines = log.text_lines(self.rules, log.size)
        text = self._text_additions(lines, seen)
        surviving = len(lines) - len(text.added)
        # Half is enough only beside new lines. Otherwise it may be a new log that repeats the old one's.
        is_edit = 2 * surviving + bool(text.added) > seen.line_count
        return additions.EditedLines(log, text, self.rules, self.line_limit) if is_edit else None

    def _text_additions(self, lines: list[str], seen: Seen) -> TextAdditions:
        return TextAdditions(lines, seen, self.line_limit, ignore_order=self.config.ignore_order)

    def _tell(self, evidence: Evidence, added: Additions) -> Seen:
        """Without a model, all the added lines that count are one finding."""
        first: list[str] = []
        count, end, any_added, ran_out = 0, (0, 0), False, False
        for line, position in added.lines():
            end, any_added = position, any_added or bool(line)
            if self._counts(line):
                count += 1
                first += [line] if len(first) < MAX_EXCERPT_LENGTH // 10 else []
            if ran_out := seconds_left(self.context.deadline) <= 0:
                self.tally.wait(evidence.title)
                break
        self.tally.judged += any_added and bool(self.config.contains)
        if first:
            excerpt = self.rules.excerpt(first)
            if excerpt != "\n".join(first) or count > len(first):
                total = f"\n({counted(count, 'line')} in all)"
                excerpt = shorten(excerpt, MAX_EXCERPT_LENGTH - len(total)) + total
            self.tally.tell(evidence.finding(excerpt))
        return replace(added.bookmark(end), waits=int(ran_out))

    def _judge(self, evidence: Evidence, added: Additions, seen: Seen) -> Seen:
        """Puts the added lines to the model, batch by batch.

        The bookmark stops at the first batch that has to wait. The batches behind it are still judged, and
        their sizes and verdicts are remembered, so that the next look finds them again and skips them.
        """
        earlier = [part.split(":") for part in seen.parts.split()]
        lost_line = seen.next_line
        end: Position | None = None
        ahead: list[tuple[_Batch, str]] = []
        waiting, ran_out = 0, False
        batches = _batches(self._picked(added), [int(size) for _, size, _ in earlier])
        for index, batch in enumerate(batches):
            if lost_line and lost_line in (digest(compared(line)) for line in batch.lines):
                lost_line = ""
            verdict = earlier[index][2] if index < len(earlier) and earlier[index][0] == batch.key else ""
            if not self.tally.is_full and len(ahead) < _MAX_BATCHES_AHEAD:
                verdict = self._verdict(evidence, batch, verdict)
            is_done = verdict in (YES, NO, GIVEN_UP) or not batch.lines
            waiting += not is_done
            if is_done and not waiting and batch.end:
                end, ahead = batch.end, []
            elif len(ahead) < _MAX_BATCHES_AHEAD:
                ahead.append((batch, verdict))
            if waiting >= _MAX_COUNTED:
                break
        else:
            ran_out = seconds_left(self.context.deadline) <= 0  # so `_picked` may have stopped early
            if lost_line and not ran_out:
                self.tally.give_up(evidence.finding(_GAP), Doubt.LEFT)
        if waiting or ran_out:
            self.tally.wait(evidence.title, waiting or 1)
        next_line = next((digest(compared(batch.lines[0])) for batch, _ in ahead if batch.lines), "")
        while ahead and not ahead[-1][1]:  # lines that were never asked about may still join later ones
            ahead.pop()
        parts = " ".join(f"{batch.key}:{len(batch.lines)}:{verdict}" for batch, verdict in ahead)
        bookmark = added.bookmark(end) if end else seen
        return replace(bookmark, parts=parts, waits=int(bool(waiting or ran_out)), next_line=next_line)

    def _verdict(self, evidence: Evidence, batch: _Batch, earlier: str) -> str:
        verdict = self.asker.verdict(evidence, "\n".join(batch.lines), earlier) if batch.lines else ""
        if verdict != earlier and not verdict.isdigit():
            self.tally.judged += 1
            finding = evidence.finding(self.rules.excerpt(batch.lines))
            if verdict == YES:
                self.tally.tell(finding)
            elif verdict == GIVEN_UP:
                self.tally.give_up(finding, Doubt.MODEL)
        return verdict

    def _picked(self, added: Additions) -> Iterator[tuple[str, Position | None]]:
        """Gives the lines for the model, with long ones in pieces, until the look's time is up."""
        for line, position in added.lines():
            *pieces, last = wrapped(line, MAX_JUDGED_CHARS) if self._counts(line) else [""]
            yield from ((piece, None) for piece in pieces)
            yield last, position
            if seconds_left(self.context.deadline) <= 0:
                return

    def _counts(self, line: str) -> bool:
        return bool(line) and (not self.config.contains or self.rules.has_phrase(line))


def _batches(lines: Iterable[tuple[str, Position | None]], sizes: list[int]) -> Iterator[_Batch]:
    """Groups the lines. The first groups have the `sizes` that they had before. The last may be empty."""
    planned = iter(sizes)
    batch, length, size = _Batch([], None), 0, next(planned, None)
    for line, position in lines:
        if line and batch.lines and (len(batch.lines) == size or length + len(line) > MAX_JUDGED_CHARS):
            yield batch
            batch, length, size = _Batch([], None), 0, next(planned, None)
        if line:
            batch.lines.append(line)
            length += len(line) + 1
        batch.end = position
    yield batch


def _in_sequence(logs: list[LogFile], path: Path, offset: int, follows: str = "") -> list[LogFile]:
    """Has each file name the one before it. The first is read from `offset`, and `follows` is its own."""
    if len(logs) == 1 and not offset:
        follows = additions.newest_rotation(path)
    linked = []
    for log in logs:
        linked.append(replace(log, follows=follows))
        follows = log.mark if log.size else follows
    return linked


def _refuse_utf16(path: Path, log: LogFile) -> None:
    log.file.seek(0)
    if log.file.read(2) in UTF16_MARKS:
        raise Unreadable(f"{path.name} is UTF-16, which only_added cannot follow. Have it written as UTF-8")
