"""Words the notices of several incidents as one message, in the fullest form that fits."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ivy_heartbeat.alerts.wording.parts import (
    Occasion,
    cut,
    is_end,
    label,
    outage_length,
    severity_rank,
    size,
)
from ivy_heartbeat.alerts.wording.single import describe, headline
from ivy_heartbeat.model.job import Notice
from ivy_heartbeat.model.text import one_line

_MOST_IN_FULL = 5  # more notices than this get a line each
_SHORTEST_LINE = 80  # bytes; lines are not cut shorter than this


def describe_several(notices: Sequence[Notice], occasion: Occasion, max_bytes: int) -> str:
    notices = _most_severe_first(notices)
    if len(notices) <= _MOST_IN_FULL:
        whole = "\n\n".join(describe(notice, occasion, max_bytes) for notice in notices)
        if size(whole) <= max_bytes:
            return whole
    link = occasion.overview_link
    link = f"\n{link}" if link and size(link) < max_bytes // 4 else ""
    room = max_bytes - size(link)
    fitting = (text for text in _lists(notices, occasion, room) if size(text) <= room)
    return (next(fitting, "") or _first_lines(notices, occasion, room)) + link


def _lists(notices: list[Notice], occasion: Occasion, max_bytes: int) -> Iterator[str]:
    """Texts that name every task, each shorter than the one before."""
    groups = _groups(notices, occasion, by_summary=True)
    parts = [(_names(group, occasion), _summary(group[0])) for group in groups]
    yield "\n".join(names + summary for names, summary in parts)
    share = (max_bytes - sum(size(names) + 1 for names, _ in parts)) // len(parts)
    if share >= _SHORTEST_LINE // 2:
        yield "\n".join(names + cut(summary, share) for names, summary in parts)
    first = cut(headline(notices[0], occasion), 2 * _SHORTEST_LINE)
    rest = _groups(notices, occasion, by_summary=False, skip=1)
    yield "\n".join([first, *(_names(group, occasion) for group in rest)])


def _groups(
    notices: list[Notice], occasion: Occasion, *, by_summary: bool, skip: int = 0
) -> list[list[Notice]]:
    """Gathers the notices that read alike. Those of a task that has several stay apart, to stay in order."""
    counts = Counter((notice.task, notice.title) for notice in notices)
    groups: dict[object, list[Notice]] = defaultdict(list)
    for index, notice in enumerate(notices[skip:]):
        alike = label(notice), occasion.time_if_late(notice), _summary(notice) if by_summary else ""
        groups[alike if counts[notice.task, notice.title] == 1 else index].append(notice)
    return list(groups.values())


def _names(group: list[Notice], occasion: Occasion) -> str:
    when = f" [{time}]" if (time := occasion.time_if_late(group[0])) else ""
    return f"{label(group[0])}: {', '.join(one_line(notice.title) for notice in group)}{when}"


def _summary(notice: Notice) -> str:
    length = outage_length(notice)
    facts = [
        length and (f"after {length}" if is_end(notice) else f"for {length}"),
        f"{notice.affected} more affected" if notice.affected else "",
    ]
    note = f" ({', '.join(filter(None, facts))})" if any(facts) else ""
    return f"{note} – {one_line(notice.message, 3000)}"


def _first_lines(notices: list[Notice], occasion: Occasion, max_bytes: int) -> str:
    """As many notices as fit, and a count of the others."""
    count = max(1, min(len(notices) - 1, max_bytes // _SHORTEST_LINE - 1))
    rest = f"…and {len(notices) - count:,} more. See `ivy-heartbeat status`"
    width = min(_SHORTEST_LINE, max_bytes - size(rest)) - 1
    return cut(
        "\n".join([*(cut(headline(each, occasion), width) for each in notices[:count]), rest]), max_bytes
    )


def _most_severe_first(notices: Sequence[Notice]) -> list[Notice]:
    """Failing tasks come first, by severity, since the end may be cut. One task's notices stay in order."""
    latest = {(notice.task, notice.title): notice for notice in notices}

    def rank(notice: Notice) -> tuple[bool, int]:
        last = latest[notice.task, notice.title]
        return is_end(last), -severity_rank(last.severity)

    return sorted(notices, key=rank)
