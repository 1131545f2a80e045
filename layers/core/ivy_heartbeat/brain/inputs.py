"""Validates new knowledge and memories, edits and searches, for the API and the dashboard alike."""

import json
import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from ivy_heartbeat.model.brain import MemoryType
from ivy_heartbeat.model.inputs import Fraction, Input
from ivy_heartbeat.model.json_values import is_nested_past
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.text import printable

MAX_LABEL = 200
MAX_CONTENT = 10_000
MAX_CONTEXT_BYTES = 4000
MAX_CONTEXT_DEPTH = 8
MAX_PAGE = 1000

ID = re.compile(r"[0-9a-z-]{1,60}")


def _text(typed: str) -> str:
    text = printable(re.sub(r"\r\n?", "\n", typed).replace("\ufeff", "")).strip()
    if not text:
        raise ValueError("should not be blank")
    return text


def _label(typed: str) -> str:
    return " ".join(_text(typed).split())


def _filter(typed: str) -> str:
    return " ".join(printable(typed).split())


def _lower_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _context(context: JsonObject) -> JsonObject:
    if is_nested_past(context, MAX_CONTEXT_DEPTH):
        raise ValueError(f"should be nested at most {MAX_CONTEXT_DEPTH} deep")
    try:
        size = len(json.dumps(context, ensure_ascii=False, allow_nan=False).encode())
    except (TypeError, ValueError):
        raise ValueError("should be plain JSON, with finite numbers and valid Unicode") from None
    if size > MAX_CONTEXT_BYTES:
        raise ValueError(f"should be at most {MAX_CONTEXT_BYTES:,} bytes of JSON")
    return context


def _cursor(cursor: str | None) -> str | None:
    if cursor and not re.fullmatch(r"primary-\d|routine-|(routine-)?\d{13}-[0-9a-f]{14}", cursor, re.ASCII):
        raise ValueError("is not from this list. Start again without it")
    return cursor or None


Label = Annotated[str, Field(min_length=1, max_length=MAX_LABEL), AfterValidator(_label)]
Content = Annotated[str, Field(min_length=1, max_length=MAX_CONTENT), AfterValidator(_text)]
Kind = Annotated[MemoryType, BeforeValidator(_lower_case)]
Filter = Annotated[str, Field(max_length=MAX_LABEL), AfterValidator(_filter)]  # blank: no filter


class NewKnowledge(Input):
    topic: Label
    content: Content
    source: Label = "user"
    confidence: Fraction = 0.8


class KnowledgeEdit(Input):
    content: Content | None = None
    confidence: Fraction | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.content is None and self.confidence is None:
            raise ValueError("give content, confidence or both")
        return self


class NewMemory(Input):
    type: Kind
    content: Content
    source: Label = "user"
    context: Annotated[JsonObject, AfterValidator(_context)] = Field(default_factory=dict)
    importance: Fraction = 0.5


class _Query(Input):
    """Takes a field by its own name, or in camelCase as the API spells it."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)

    limit: Annotated[int, Field(ge=1, le=MAX_PAGE)] = 100
    cursor: Annotated[str | None, AfterValidator(_cursor)] = None
    search: Filter = ""


class KnowledgeQuery(_Query):
    topic: Filter = ""
    min_confidence: Fraction = 0


class MemoryQuery(_Query):
    type: Kind | None = None
    source: Filter = ""
    routine: bool | None = None  # None lists both kinds, taught memories first
