"""Chooses what goes into a prompt when not everything fits the model's context. Pure."""

from collections.abc import Sequence

from msgspec import Struct, field

from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.text import quoted

# No tokenizer serves every model, so three bytes of UTF-8 count as a token. English takes about four.
BYTES_PER_TOKEN = 3
_MOST_REPLY_TOKENS = 2000
_LINE_BYTES = 12  # for a list's dash, or the marks around a turn


class Line(Frozen):
    whole: str
    brief: str  # stands in for it when room is short


class Section(Struct):
    title: str
    lines: Sequence[Line]  # the most important first
    share: int = 1  # of the room, against the other sections' shares
    kept: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n- ".join([f"## {self.title}", *self.kept]) if self.kept else ""

    @property
    def is_whole(self) -> bool:
        return self.kept == [line.whole for line in self.lines]


def size(text: str) -> int:
    return len(text.encode())


def prompt_room(context_tokens: int) -> int:
    """The bytes that a prompt may take. A quarter of the context is left for the reply."""
    return (context_tokens - min(context_tokens // 4, _MOST_REPLY_TOKENS)) * BYTES_PER_TOKEN


def quoted_within(text: str, room: int) -> str:
    """The text as a quoted string, cut to fit this many bytes."""
    room = length = max(room, 10)
    while (taken := size(literal := quoted(text, length))) > room:
        length = length * room // taken
    return literal


def whole_quote(text: str) -> str:
    return quoted(text, len(text) + 1)


def quoted_line(text: str, brief_bytes: int, *, before: str = "", after: str = "") -> Line:
    return Line(before + whole_quote(text) + after, before + quoted_within(text, brief_bytes) + after)


def fit(sections: Sequence[Section], room: int) -> int:
    """Fills each section's `kept`, within `room` bytes for all of them. Gives the room that is left.

    The sections take brief lines in turn, by their shares. Then lines are made whole while room is left.
    """
    used = [0] * len(sections)
    filling = [number for number, section in enumerate(sections) if section.lines]
    while filling:
        number = min(filling, key=lambda each: used[each] / sections[each].share)
        section = sections[number]
        line = section.lines[len(section.kept)].brief
        cost = size(line) + _LINE_BYTES + (0 if section.kept else size(section.title) + _LINE_BYTES)
        is_full = cost > room
        if not is_full:
            section.kept.append(line)
            used[number] += cost
            room -= cost
        if is_full or len(section.kept) == len(section.lines):
            filling.remove(number)
    for section in sections:
        for place, brief in enumerate(section.kept):
            whole = section.lines[place].whole
            if (more := size(whole) - size(brief)) <= room:
                section.kept[place] = whole
                room -= more
    return room
