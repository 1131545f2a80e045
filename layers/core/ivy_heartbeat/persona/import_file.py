"""Reads a YAML file of personas, topics and people, and gives the line of any mistake in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationError

from ivy_heartbeat.checklist.problems import ParseError, suggestion
from ivy_heartbeat.checklist.spacing import normalize_spacing
from ivy_heartbeat.checklist.tree import Located, TreeReader, Value, given_twice, plain
from ivy_heartbeat.model.config import explain
from ivy_heartbeat.model.errors import InvalidInput, TooLarge
from ivy_heartbeat.model.inputs import Input
from ivy_heartbeat.persona.inputs import MessageInput, PersonaInput, PersonInput, TopicInput

MAX_FILE_BYTES = 5_000_000
_NAMED_LISTS = ("personas", "traits", "topics", "people")  # an entry of these lists may be just a name


def _require_past_message(message: MessageInput) -> MessageInput:
    if message.timestamp is None or message.reply:
        raise ValueError("a message in a file needs a timestamp, and cannot ask for a reply")
    return message


class PersonaEntry(PersonaInput):
    messages: list[Annotated[MessageInput, AfterValidator(_require_past_message)]] = Field(
        default_factory=list
    )

    def given(self) -> dict[str, Any]:
        return {key: value for key, value in super().given().items() if key != "messages"}


class HumanEntry(Input):
    topics: list[TopicInput] = Field(default_factory=list)
    people: list[PersonInput] = Field(default_factory=list)


class PersonaFile(Input):
    personas: list[PersonaEntry] = Field(default_factory=list)
    human: HumanEntry = Field(default_factory=HumanEntry)


_KEYS = sorted(
    {
        key
        for model in (PersonaFile, HumanEntry, PersonaEntry, PersonInput, MessageInput)
        for key in model.model_fields
    }
)


def read_file(path: Path) -> PersonaFile:
    try:
        tree = normalized(TreeReader().read(read_text(path)))
        if not isinstance(tree, dict) or not tree:
            raise ParseError(1, "the file needs a `personas:` list, or `human:` with `topics:` or `people:`")
        content = _validated(tree)
        _refuse_duplicates(tree, ("personas",), content.personas)
        _refuse_duplicates(tree, ("human", "topics"), content.human.topics)
        _refuse_duplicates(tree, ("human", "people"), content.human.people)
    except ParseError as fault:
        raise InvalidInput(f"{path.name}:{fault.line}  {fault}") from None
    return content


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidInput(f"{path.name} is not UTF-8 text. Save it as UTF-8") from None
    if len(text.encode()) > MAX_FILE_BYTES:
        raise TooLarge(f"{path.name} is over the limit of {MAX_FILE_BYTES:,} bytes. Split it")
    return normalize_spacing(text)


def normalized(value: Value, key: str = "") -> Value:
    """Puts keys in lower case, drops those with no value, and turns a bare name into an entry."""
    if isinstance(value, list):
        named = key in _NAMED_LISTS
        return [
            {"name": Located(0, item)} if named and isinstance(item, str) else normalized(item)
            for item in value
        ]
    if not isinstance(value, dict):
        return value.lower() if key == "role" and isinstance(value, str) else value
    table: dict[str, Located] = {}
    for typed, (line, inner) in value.items():
        if inner is not None:
            name = typed.strip().lower()
            entry = Located(line, normalized(inner, name))
            table[name] = given_twice(name, table[name], entry) if name in table else entry
    return table


def _validated(tree: Value) -> PersonaFile:
    try:
        return PersonaFile.model_validate(plain(tree))
    except ValidationError as failure:
        # A misspelt key gives two errors, an unknown key and a missing one. Report the unknown key.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    place = error["loc"]
    key = next(str(part) for part in reversed(place) if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        message = f"the key {key[:40]!r} does not belong here. {_advice(key)}"
    elif error["type"] in ("model_type", "list_type"):
        shape = "a list, with a - before each entry" if error["type"] == "list_type" else "`key: value` lines"
        message = f"{key}: should hold {shape}"
    else:
        message = explain({**error, "loc": (key,)})
    raise ParseError(line_of(tree, place), message)


def _advice(key: str) -> str:
    if key in HumanEntry.model_fields:
        return "Put it under `human:`"
    return "Move it, or mend its indentation" if key in _KEYS else suggestion(key, _KEYS, "keys")


def _refuse_duplicates(
    tree: Value, place: tuple[str, ...], entries: Sequence[PersonaInput | TopicInput]
) -> None:
    """Refuses two entries with the same id or, where one has no id, the same name."""
    names_with_ids = {entry.name.casefold() for entry in entries if entry.id}
    seen: set[tuple[str, str]] = set()
    for index, entry in enumerate(entries):
        identity = ("id", entry.id) if entry.id else ("name", entry.name.casefold())
        if identity in seen or (not entry.id and entry.name.casefold() in names_with_ids):
            message = f"{entry.id or entry.name!r} is listed twice. Keep one, or give each an id of its own"
            raise ParseError(line_of(tree, (*place, index)), message)
        seen.add(identity)


def line_of(value: Value, place: Sequence[str | int]) -> int:
    line = 1
    for part in place:
        if isinstance(value, dict) and isinstance(part, str) and part in value:
            line, value = value[part].line or line, value[part].value
        elif isinstance(value, list) and isinstance(part, int):
            value = value[part]
            if isinstance(value, dict):
                line = min((entry.line for entry in value.values()), default=0) or line
    return line
