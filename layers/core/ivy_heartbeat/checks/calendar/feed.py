"""Splits iCalendar text into components, so that each event can be parsed alone, or skipped."""

import re
from collections.abc import Iterator

from icalendar.parser import Contentline
from msgspec import Struct, field

from ivy_heartbeat.checks.calendar.model import SourceError, UnreadableEvent

MAX_LINES = 1_000_000  # counting only the lines that `_KEPT_LINE` matches
MAX_EVENTS = 100_000
_MAX_LINE_LENGTH = 200_000
_MAX_NESTING = 10
_KEPT_LINE = re.compile(
    rb"^(?:(BEGIN|END):[ \t]*([A-Z-]+)[ \t]*$"
    rb"|(UID|SUMMARY|STATUS|TRANSP|SEQUENCE|TZID|TZOFFSETFROM|TZOFFSETTO|NAME|X-WR-CALNAME|X-WR-TIMEZONE"
    rb"|LOCATION|X-MICROSOFT-CDO-BUSYSTATUS|X-MICROSOFT-CDO-ALLDAYEVENT|ATTENDEE(?=.*DECLINED))[;:].*"
    # These are kept even when malformed, since an event without one of them would be misread.
    rb"|[ \t]*(DTSTART|DTEND|DURATION|RRULE|RDATE|EXDATE|EXRULE|RECURRENCE-ID)(?![\w-]).*)",
    re.IGNORECASE | re.MULTILINE,
)
_WITH_ZONE = ("DTSTART", "DTEND", "RDATE", "EXDATE", "RECURRENCE-ID")
# A zone's name that lacks the quotes which its commas, colons or semicolons call for. It ends at the next
# parameter, or at the colon before a date.
_UNQUOTED_ZONE = re.compile(r';TZID=([^"]{1,200}?)(?=;[A-Z-]{1,40}=|: ?\d{4}-?\d\d-?\d\d)', re.IGNORECASE)
_WEB_PAGE = re.compile(rb"<(?:!doctype html|html|head|body|form|script)\b", re.IGNORECASE)


class RawComponent(Struct, eq=False):
    """A component, with its content lines unparsed."""

    kind: str
    lines: dict[str, list[str]] = field(default_factory=dict)
    blocks: list["RawComponent"] = field(default_factory=list)
    complete: bool = False

    def properties(self, name: str) -> Iterator[tuple[dict[str, str], str]]:
        """Gives the parameters and the value of each line with that name."""
        for line in self.lines.get(name, ()):
            if len(line) > _MAX_LINE_LENGTH:
                raise UnreadableEvent(f"its {name} is too long")
            if name in _WITH_ZONE:
                line = _UNQUOTED_ZONE.sub(_quoted_zone, line, count=1)
            try:
                _, parameters, value = Contentline(line).parts()  # type: ignore[no-untyped-call]
            except ValueError:
                raise UnreadableEvent(f"its {name} line is malformed") from None
            yield {key.upper(): str(text) for key, text in parameters.items()}, value.strip()

    def text(self, name: str) -> str:
        """Gives the first value of a property. It never fails, so a malformed title hides no meeting."""
        line = self.lines.get(name, [""])[0]
        if '"' in line or "\\" in line or (name == "DTSTART" and line.count(":") > 1):
            try:
                return next(self.properties(name))[1]
            except UnreadableEvent:
                pass
        return line.partition(":")[2].strip()

    def inner(self, kind: str) -> list["RawComponent"]:
        return [block for block in self.blocks if block.kind == kind]


def _quoted_zone(found: re.Match[str]) -> str:
    name = found[1].replace("\\", "")
    return f';TZID="{name}"'


def split_calendars(content: bytes) -> list[RawComponent]:
    """Gives each VCALENDAR in the content. Raises `SourceError` if there is none, or one is incomplete."""
    root = RawComponent("")
    open_blocks = [root]
    events = 0
    for count, line in enumerate(_KEPT_LINE.finditer(_unfolded(content))):
        if count > MAX_LINES or events > MAX_EVENTS:
            raise SourceError("size", f"it is over the limit of {MAX_EVENTS:,} events or {MAX_LINES:,} lines")
        if not line[1]:
            name = (line[3] or line[4]).decode().upper()
            open_blocks[-1].lines.setdefault(name, []).append(line[0].decode(errors="replace").strip())
        elif line[1].upper() == b"BEGIN":
            _begin(open_blocks, kind := line[2].decode().upper())
            events += kind == "VEVENT"
        else:
            _end(open_blocks, line[2].decode().upper())
    return _whole_calendars(root, content)


def _unfolded(content: bytes) -> bytes:
    """Joins continuation lines. It works on bytes, because a line may be folded inside a character."""
    content = content.replace(b"\xef\xbb\xbf", b"").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.replace(b"\n ", b"").replace(b"\n\t", b"")


def _begin(open_blocks: list[RawComponent], kind: str) -> None:
    # These kinds never nest, so a component that is still open is missing its END.
    if kind == "VCALENDAR":
        del open_blocks[1:]
    elif kind == "VEVENT":
        del open_blocks[2:]
    if len(open_blocks) > _MAX_NESTING:
        raise SourceError("format", f"its components nest deeper than the limit of {_MAX_NESTING}")
    open_blocks[-1].blocks.append(block := RawComponent(kind))
    open_blocks.append(block)


def _end(open_blocks: list[RawComponent], kind: str) -> None:
    if any(block.kind == kind for block in open_blocks):
        while (closed := open_blocks.pop()).kind != kind:
            pass
        closed.complete = kind != "VEVENT" or all(inner.complete for inner in closed.blocks)
    elif kind == "VEVENT":  # its BEGIN is missing
        open_blocks[:2][-1].blocks.append(RawComponent(kind))


def _whole_calendars(root: RawComponent, content: bytes) -> list[RawComponent]:
    calendars = root.inner("VCALENDAR")
    if not calendars:
        if _WEB_PAGE.search(content[:4000]):
            fault = "it is a web page, perhaps a login page, and not a calendar. Use the feed's .ics address"
        elif content.strip():
            fault = "it is not a calendar: it has no line BEGIN:VCALENDAR. Give it an .ics file in UTF-8"
        else:
            fault = "it is empty"
        raise SourceError("format", fault)
    if root.inner("VEVENT") or not all(calendar.complete for calendar in calendars):
        raise SourceError("format", "it is cut short: no END:VCALENDAR follows its last event")
    if any(calendar.inner("VFREEBUSY") and not calendar.inner("VEVENT") for calendar in calendars):
        raise SourceError("format", "it holds only free/busy times. Use a feed of events")
    return calendars
