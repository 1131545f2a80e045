"""The sections that both of a persona's prompts hold: who it is, and its records. Pure."""

from collections.abc import Iterable

from ivy_heartbeat.persona.data import HeartbeatCheckData, TopicData
from ivy_heartbeat.persona.fitting import Line, Section, quoted_line, quoted_within
from ivy_heartbeat.persona.gaps import gap, widest_gaps

# How much of each kind of text is kept when room is short.
NAME_BYTES = 90
NOTE_BYTES = 150
_ITEM_BYTES = 250
_FACT_BYTES = 750


class Sections:
    """Pass `by_priority` to `fit`, and then read `identity` and `records`."""

    def __init__(self, data: HeartbeatCheckData) -> None:
        persona, human, context = data["persona"], data["human"], data.get("context") or {}
        self.name = "You are " + quoted_within(persona["name"], NAME_BYTES)
        own_topics = sorted(persona["topics"], key=gap, reverse=True)

        def listed(title: str, texts: Iterable[str], brief_bytes: int, share: int) -> Section:
            return Section(title, [quoted_line(text, brief_bytes) for text in texts], share)

        self._description = listed("", filter(None, [persona.get("description")]), _FACT_BYTES, 2)
        self._principles = listed("Your principles", context.get("principles", ()), _FACT_BYTES, 4)
        self._own = [
            Section(
                "Your traits",
                [_described(each["name"], each.get("description")) for each in persona["traits"]],
            ),
            Section(
                "Your topics", [_described(each["name"], each.get("description")) for each in own_topics]
            ),
        ]
        self._gaps = [
            Section("The human's topics, widest engagement gap first", _gap_lines(human["topics"])),
            Section("The human's people, widest engagement gap first", _gap_lines(human["people"])),
        ]
        self._context = [
            listed("Subjects that you must not bring up", context.get("avoid", ()), NAME_BYTES, 2),
            listed("What you know", context.get("knowledge", ()), _FACT_BYTES, 4),
            listed("Today's agenda", context.get("agenda", ()), _ITEM_BYTES, 2),
            listed("Reminders that are set", context.get("reminders", ()), _ITEM_BYTES, 1),
            listed("Open incidents", context.get("incidents", ()), _ITEM_BYTES, 2),
        ]
        self.by_priority = [*self._context, self._principles, self._description, *self._own, *self._gaps]

    @property
    def identity(self) -> list[str]:
        name = ": ".join([self.name, *self._description.kept])
        return [self._principles.text, name, *(section.text for section in self._own)]

    @property
    def records(self) -> list[str]:
        return [section.text for section in [*self._gaps, *self._context]]


def _gap_lines(topics: list[TopicData]) -> list[Line]:
    return [
        _described(
            topic["name"],
            "; ".join(filter(None, (topic.get("relationship"), topic.get("description")))),
            f" (gap {gap(topic):.2f})",
        )
        for topic in widest_gaps(topics)
    ]


def _described(name: str, description: str | None, after: str = "") -> Line:
    label = quoted_within(name, NAME_BYTES)
    if not description:
        return Line(label + after, label + after)
    return quoted_line(description, NOTE_BYTES, before=f"{label}: ", after=after)
