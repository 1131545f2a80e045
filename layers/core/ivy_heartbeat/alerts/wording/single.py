"""Words one notice for a person, with what they need in order to act on it."""

from collections.abc import Sequence
from itertools import takewhile

from ivy_heartbeat.alerts.wording.parts import Occasion, cut, heading, is_end, outage_length, size
from ivy_heartbeat.model.clock import wall_time
from ivy_heartbeat.model.finding import Finding
from ivy_heartbeat.model.job import Notice
from ivy_heartbeat.model.text import counted, one_line, printable, shorten

_DESCRIPTION_LENGTH = 300
_NOTES_LENGTH = 600
_EXCERPT_LENGTHS = (300, 100, 0)  # tried in turn, until all findings fit
_TITLE_START = 20  # characters by which a finding is recognised in a message, which may cut titles
_SHORTEST_PART = 40  # bytes; a part that would have to be cut shorter is left out


def describe(notice: Notice, occasion: Occasion, max_bytes: int) -> str:
    """What happened, then the facts, the description, the notes and the link.

    Where room is short lateness and the link are kept. The rest is cut or left out from the last part back.
    """
    gap = "\n\n" if notice.kind == "message" else "\n"
    link = occasion.link(notice)
    link = gap + link if link and size(link) < max_bytes // 2 else ""
    link = f"\n\n{late}{link}" if (late := occasion.lateness(notice)) else link
    room = max_bytes - size(link)
    text = _message(notice, room) if notice.kind == "message" else cut(headline(notice, occasion), room)
    for part in _details(notice, occasion):
        left = room - size(text)
        if size(part) > left < _SHORTEST_PART:
            break
        text += cut(part, left)
    return text + link


def headline(notice: Notice, occasion: Occasion) -> str:
    """The heading and the result's summary, which holds the value that failed."""
    when = f" [{time}]" if (time := occasion.time_if_late(notice)) else ""
    return one_line(f"{heading(notice)}{when} – {notice.message}", 3000)


def _details(notice: Notice, occasion: Occasion) -> list[str]:
    """The parts that follow the first, each with the line breaks before it."""
    if notice.persona_id:
        return []
    description = one_line(notice.description, _DESCRIPTION_LENGTH)
    notes = "" if is_end(notice) else shorten(printable(notice.notes).strip(), _NOTES_LENGTH)
    if notice.kind == "message":
        written = f"Written {time}." if (time := occasion.time_if_late(notice)) and not notice.is_late else ""
        return [f"\n\n{part}" for part in (written, description, notes) if part]
    lines = [f"\n{line}" for line in (_outage(notice, occasion), _affected(notice), description) if line]
    return [*lines, f"\n\n{notes}"] if notes else lines


def _outage(notice: Notice, occasion: Occasion) -> str:
    if notice.opened_at is None or not (length := outage_length(notice)):
        return ""
    opened = wall_time(notice.opened_at, occasion.timezone)
    if is_end(notice):
        return f"It was failing for {length}, from {opened}."
    return f"Failing for {length}, since {opened}."


def _affected(notice: Notice) -> str:
    if not notice.affected:
        return ""
    tasks = counted(notice.affected, "failing task")
    if is_end(notice):
        return f"{tasks} depended on it."
    return f"{tasks} {'depends' if notice.affected == 1 else 'depend'} on it."


def _message(notice: Notice, max_bytes: int) -> str:
    """A message's text. A watch's lists its findings; if that is too long, they are listed more briefly."""
    text = printable(notice.message).strip()
    if not notice.findings or size(text) <= max_bytes:
        return cut(text, max_bytes)
    # The paragraphs after the last finding are remarks, such as how many items still wait.
    titles = [finding.title[:_TITLE_START] for finding in notice.findings]
    last = takewhile(lambda part: not any(title in part for title in titles), reversed(text.split("\n\n")))
    remarks = cut("".join(f"\n\n{part}" for part in reversed(list(last))), max_bytes // 3)
    return _listed(notice.findings, max_bytes - size(remarks)) + remarks


def _listed(findings: Sequence[Finding], max_bytes: int) -> str:
    """All findings with shorter excerpts or none, or else the first ones and a count of the others."""
    for length in _EXCERPT_LENGTHS:
        entries = [_entry(finding, length) for finding in findings]
        if size(whole := "\n\n".join(entries)) <= max_bytes:
            return whole
    text = ""
    for index, entry in enumerate(entries):
        rest = f"…and {len(entries) - index:,} more"
        if size(f"{text}{entry}\n\n{rest}") > max_bytes:
            break
        text += f"{entry}\n\n"
    return cut(text + rest, max_bytes)


def _entry(finding: Finding, excerpt_length: int) -> str:
    excerpt = one_line(finding.excerpt, excerpt_length) if excerpt_length else ""
    return "\n".join(
        filter(None, (f"• {one_line(finding.title, 200)}", excerpt, one_line(finding.link, 2000)))
    )
