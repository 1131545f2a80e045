"""Puts what a look found into a result and a notice. The words are the code's and the source's own."""

from collections.abc import Iterator, Sequence

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.clock import DAY, MINUTE, start_of_minute
from ivy_heartbeat.model.job import Finding
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import MAX_MESSAGE_LENGTH, Result
from ivy_heartbeat.model.text import counted, shorten
from ivy_heartbeat.watches.edits import definition_digest
from ivy_heartbeat.watches.items import MAY_PASS, NO_CONNECTION
from ivy_heartbeat.watches.judge import Shortage
from ivy_heartbeat.watches.look import Look
from ivy_heartbeat.watches.state import MAX_ITEMS, WatchState
from ivy_heartbeat.watches.steps import Doubt

_REST = 365 * DAY  # a resting watch wakes once a year, only so that its state does not expire
_RESTING = "resting until it is edited or run by hand"
_FOOTNOTES_LENGTH = 1000  # what the findings leave of a message
_GAP_REMINDER = 30 * DAY  # a source that keeps too little may have a gap at every look
_SECOND_LOOK = 5 * MINUTE


def result_of(look: Look) -> Result:
    tally, context = look.tally, look.context
    problems = dict(_problems(look))
    state = _next_state(look, has_problems=bool(problems))
    details = {
        "items": tally.items,
        "judged": tally.judged,
        "findings": len(tally.findings),
        "waiting": tally.waiting,
    }
    own_words = context.secrets.own_words
    phrases = [*problems.values(), *map(own_words, _outcome(look, is_ok=not problems)), *_remarks(look)]
    phrases += [own_words(_RESTING)] if state.resting_under else []
    result = Result("error" if problems else "ok", "; ".join(phrases), details, tuple(problems))
    cause = getattr(look.failure, "cause", "") if len(problems) == 1 else ""
    if cause in MAY_PASS:
        result = result.confirmed_after(_SECOND_LOOK)
    if cause in NO_CONNECTION:
        result = result.offline()
    return replace(
        result.keeping(state.encode()),
        findings=tuple(tally.findings),
        message=_message(look, state),
        check_again_at=_next_look(look, state, has_problems=bool(problems)),
    )


def resting_result(state: WatchState, context: CheckContext) -> Result:
    summary = context.secrets.own_words(f"not looked at: it has had its finding, and is {_RESTING}")
    result = Result.ok(summary, items=state.item_count, judged=0, findings=0, waiting=state.waiting)
    return replace(result, check_again_at=_end_of_rest(context))


def _end_of_rest(context: CheckContext) -> int | None:
    """While an incident is open the task stays on its schedule, since only passing runs can close it."""
    return None if context.task.state.incident else context.now + _REST


def _next_state(look: Look, *, has_problems: bool) -> WatchState:
    tally, state, asker, now = look.tally, look.state, look.asker, look.context.now
    is_behind = state.started and (has_problems or tally.waiting)
    rests = look.config.once and len(tally.findings) > tally.warnings
    return replace(
        state,
        read_until=look.last_read_at if state.started and look.failure else 0,
        behind_since=(state.behind_since or look.last_read_at) if is_behind else 0,
        resting_under=definition_digest(look.context.task) if rests else "",
        limit_told_on=asker.today if asker.stopped_by is Shortage.CALLS else state.limit_told_on,
        backlog_calls={asker.today: asker.backlog_calls} if asker.backlog_calls else state.backlog_calls,
        gap_told_at=now if tally.gaps and now - state.gap_told_at >= _GAP_REMINDER else state.gap_told_at,
        item_count=tally.items,
        waiting=tally.waiting,
        waiting_for=look.waiting_for.value if tally.waiting else "",
        waiting_titles=tally.waiting_titles,
        model_calls=state.model_calls + look.asker.replies,
        findings=state.findings + len(tally.findings),
    )


def _next_look(look: Look, state: WatchState, *, has_problems: bool) -> int | None:
    """Gives the time of the next look, or None to leave that to the schedule."""
    now, tally, schedule = look.context.now, look.tally, look.context.task.schedule
    if state.resting_under:
        return None if has_problems else _end_of_rest(look.context)
    # Coming back soon helps only those that wait for time, and would rush a confused item's three tries.
    can_go_on = tally.waiting > tally.without_room + look.asker.confused and look.waiting_for is Shortage.TIME
    if can_go_on and not look.asker.failure and "source" not in dict(_problems(look)):
        return start_of_minute(now) + MINUTE if schedule.cron or schedule.interval_ms > MINUTE else None
    return None


def _problems(look: Look) -> Iterator[tuple[str, str]]:
    """Gives the cause and the phrase of each thing that makes the look an `error`."""
    tally, asker, own_words = look.tally, look.asker, look.context.secrets.own_words
    if tally.unreadable:
        others = len(tally.unreadable) - 1
        yield "source", tally.unreadable[0] + (f" (and {others} more cannot be read)" if others else "")
    if asker.failure:
        yield "model", asker.failure
    if asker.confused:
        phrase = f"the model answered neither yes nor no for {counted(asker.confused, 'item')}"
        yield "reply", own_words(phrase)
    if tally.without_room:
        phrase = f"the source holds more than a watch can remember (at most {MAX_ITEMS:,} items). Narrow it"
        yield "size", own_words(phrase)


def _outcome(look: Look, *, is_ok: bool) -> Iterator[str]:
    tally = look.tally
    if tally.findings:
        yield f"{counted(len(tally.findings), 'finding')} in {counted(tally.items, 'item')}"
    elif is_ok and tally.baseline:
        yield f"{counted(tally.baseline, 'item')} taken as the baseline"
    elif is_ok and tally.judged:
        yield f"{counted(tally.judged, 'item')} judged, no finding"
    elif is_ok and not tally.waiting:
        yield f"nothing new in {counted(tally.items, 'item')}"
    if tally.waiting:
        yield f"{counted(tally.waiting, 'item')} waiting for {look.waiting_for.value}"


def _remarks(look: Look) -> Iterator[str]:
    """Says what the look could not see."""
    tally, own_words = look.tally, look.context.secrets.own_words
    if tally.binary:
        yield own_words(f"the content of {counted(tally.binary, 'item')} is not text, and was not read")
    yield from [*tally.gaps, *tally.remarks][:3]


def _message(look: Look, state: WatchState) -> str:
    tally, own_words = look.tally, look.context.secrets.own_words
    footnotes = []
    if tally.doubts:
        reasons = ", or ".join(doubt.value for doubt in Doubt if doubt in tally.doubts)
        footnotes.append(f"What could not be judged {reasons}. Look at it yourself.")
    if state.gap_told_at != look.state.gap_told_at:
        footnotes.append(
            f"{tally.gaps[0]}. What came and went between two looks cannot be read. Look more often, or have "
            "the source keep more. This is said at most once a month."
        )
    if state.limit_told_on != look.state.limit_told_on:
        footnotes.append(
            f"This watch has reached its daily limit of {counted(look.config.daily_calls, 'model call')}, "
            f"with {counted(tally.waiting, 'item')} waiting until tomorrow. To judge more, raise daily_calls."
        )
    elif tally.backlog_grew and look.asker.backlog_calls and tally.waiting:
        footnotes.append(
            f"This watch has a backlog of {counted(tally.waiting, 'item')}. It gets half of the "
            f"{counted(look.config.daily_calls, 'model call')} of each day, and new items go first. "
            "To judge more, raise daily_calls."
        )
    elif tally.findings and tally.waiting and not state.resting_under:
        footnotes.append(f"{counted(tally.waiting, 'more item')} waiting for {look.waiting_for.value}.")
    if state.resting_under:
        footnotes.append(f"This watch is {_RESTING}.")
    return "\n\n".join(filter(None, [_listed(tally.findings), *map(own_words, footnotes)]))


def _listed(findings: Sequence[Finding]) -> str:
    """Lists every finding, in as much detail as fits: with excerpts, with links, or by title alone."""
    room = MAX_MESSAGE_LENGTH - _FOOTNOTES_LENGTH
    in_full = "\n\n".join(_entry(each.title, each.excerpt, each.link) for each in findings)
    with_links = "\n".join(_entry(each.title, "", each.link) for each in findings)
    titles = "\n".join(shorten(each.title, room // len(findings) - 1) for each in findings)
    return next(text for text in (in_full, with_links, titles) if len(text) <= room)


def _entry(title: str, excerpt: str, link: str) -> str:
    """An excerpt is marked as quoted, so that its lines cannot pass for another finding or for our words."""
    quoted = [f"> {line}" for line in excerpt.splitlines() if line != title]
    return "\n".join(filter(None, [title, *quoted, link]))
