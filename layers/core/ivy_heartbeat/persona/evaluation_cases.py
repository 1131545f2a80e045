"""Reads a file of labelled situations for `persona evaluate`. `situations.yaml` shows the form."""

import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError

from ivy_heartbeat.checklist.problems import ParseError, suggestion
from ivy_heartbeat.checklist.tree import TreeReader, Value, plain
from ivy_heartbeat.model.clock import DAY, parse_duration
from ivy_heartbeat.model.config import explain
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.inputs import Fraction, Input
from ivy_heartbeat.model.persona import Role
from ivy_heartbeat.persona.import_file import line_of, normalized, read_text
from ivy_heartbeat.persona.inputs import MAX_CONTENT

BUNDLED = Path(__file__).with_name("situations.yaml")

_FORMS = {
    "messages": '[how long ago, role, content], like [2d, human, "Hello"]',
    "topics": "[name, description, gap from 0 to 1]",
    "people": "[name, description, gap from 0 to 1]",
    "time": "a time of day, like 18:30",
}


def _time(typed: Any) -> Any:
    return typed.zfill(5) if isinstance(typed, str) and ":" in typed else None


_lower_case = BeforeValidator(lambda typed: typed.lower() if isinstance(typed, str) else typed)
_Ago = Annotated[int, Field(le=3650 * DAY), BeforeValidator(lambda typed: parse_duration(str(typed)))]
_Interest = tuple[str, str | None, Fraction]


class Case(Input):
    name: str
    label: Annotated[Literal["speak", "silent"], _lower_case]
    time: Annotated[datetime.time, BeforeValidator(_time)] = datetime.time(10, 30)
    messages: tuple[
        tuple[_Ago, Annotated[Role, _lower_case], Annotated[str, Field(max_length=MAX_CONTENT)]], ...
    ] = ()
    topics: tuple[_Interest, ...] = ()
    people: tuple[_Interest, ...] = ()
    incidents: tuple[str, ...] = ()
    knowledge: tuple[str, ...] = ()

    @property
    def should_speak(self) -> bool:
        return self.label == "speak"


def read_cases(path: Path = BUNDLED) -> list[Case]:
    """Reads all the situations. Raises `InvalidInput`, with the line of the first mistake."""
    try:
        tree = normalized(TreeReader().read(read_text(path)))
        if not isinstance(tree, list) or not tree:
            raise ParseError(1, "the file needs a list of situations, each starting with `- name:`")
        return [_case(tree, index) for index in range(len(tree))]
    except ParseError as fault:
        raise InvalidInput(f"{path.name}:{fault.line}  {fault}") from None


def _case(tree: list[Value], index: int) -> Case:
    try:
        return Case.model_validate(plain(tree[index]))
    except ValidationError as failure:
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    key = str(error["loc"][0]) if error["loc"] else ""
    if not key:
        message = f"situation {index + 1} should hold `key: value` lines"
    elif error["type"] == "extra_forbidden":
        message = f"unknown key {key[:40]!r}. {suggestion(key, list(Case.model_fields), 'keys')}"
    elif key in _FORMS:
        message = f"{key}: give {'' if key == 'time' else 'a list, with each entry as '}{_FORMS[key]}"
    else:
        message = explain({**error, "loc": (key,)})
    raise ParseError(line_of(tree, (index, key)), message)
