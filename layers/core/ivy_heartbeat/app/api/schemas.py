"""The parts that all routes share: parameter types, base models for bodies and replies, and paging."""

import base64
import zlib
from collections.abc import Callable
from typing import Annotated, Any, Self, TypeVar

from aws_lambda_powertools.event_handler import Depends
from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.records import Page
from ivy_heartbeat.model.config import Input
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.task import MAX_NAME_LENGTH

PREFIX = "/api/v1"
ACTOR = "api"  # who the event log says made a change
PAGE_SIZE = 100
MAX_PAGE_SIZE = 1000
MAX_PAGE_BYTES = 2_500_000  # Lambda allows a reply 6 MB, and escapes our JSON again inside its own

T = TypeVar("T")


def new_router() -> Router:
    """Makes a router for paths under `PREFIX`. Do not use its `current_event`, which threads share."""
    return Router()  # type: ignore[no-untyped-call]


def served_runtime() -> Runtime:
    """Stands for the runtime in a route's arguments. Each `Api` overrides it with its own."""
    raise LookupError("the route was called outside an Api")


def has_full_token() -> bool:
    """Stands for whether the request's token is more than the read-only one. `Api` overrides it too."""
    return False


HasFullToken = Annotated[bool, Depends(has_full_token)]
Served = Annotated[Runtime, Depends(served_runtime)]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE, description="The most entries to give.")]
Group = Annotated[str, Query(max_length=MAX_NAME_LENGTH, description="Only the tasks in this group.")]
Cursor = Annotated[str, Query(max_length=2000, description="The `nextCursor` of the page before.")]


def _without_nulls(schema: dict[str, Any]) -> None:
    """Takes null out of a body's JSON schema: an optional field may be left out, but may not be null."""
    for field in schema.get("properties", {}).values():
        choices = [choice for choice in field.pop("anyOf", []) if choice != {"type": "null"}]
        field.update({"anyOf": choices} if len(choices) > 1 else next(iter(choices), {}))
        if field.get("default", "") is None:
            del field["default"]


class Body(Input):
    """A request's JSON body, in camelCase. It also refuses null, and text like `"5"` for a number."""

    model_config = ConfigDict(alias_generator=to_camel, strict=True, json_schema_extra=_without_nulls)

    @model_validator(mode="before")
    @classmethod
    def _refuse_nulls(cls, sent: Any) -> Any:
        if not isinstance(sent, dict):
            raise ValueError("the body should be a JSON object")
        if nulls := [name for name in cls.non_null_fields() if sent.get(name, "") is None]:
            raise ValueError(f"{nulls[0]}: should not be null. Give a value, or leave it out")
        return sent

    @classmethod
    def non_null_fields(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]


class Reply(BaseModel):
    """A reply, or a part of one, in camelCase. A record may be given for it, and its fields are copied."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, from_attributes=True)


class Listing(Reply):
    """One page of a list. The first field that a subclass adds holds the entries."""

    next_cursor: str | None

    @classmethod
    def page(
        cls,
        read: Callable[[int, str | None], Page[T]],
        limit: int,
        cursor: str,
        show: Callable[[T], object] = lambda entry: entry,
        **other_fields: object,
    ) -> Self:
        """Reads the page after a cursor. A page too large for one reply is cut short."""
        name, position = list(cls.model_fields)[1], _decode_cursor(cursor) if cursor else None
        while True:
            page = read(limit, position)
            entries = {name: [show(entry) for entry in page.items]}
            next_cursor = None if page.cursor is None else _encode_cursor(page.cursor)
            reply = cls.model_validate(entries | {"next_cursor": next_cursor} | other_fields)
            if len(page.items) <= 1 or len(to_json(getattr(reply, name))) <= MAX_PAGE_BYTES:
                return reply
            limit = len(page.items) // 2


class Done(Reply):
    message: str


def _encode_cursor(position: str) -> str:
    """Adds a checksum, so that a cursor that was cut or altered is refused."""
    raw = position.encode()
    return base64.urlsafe_b64encode(zlib.crc32(raw).to_bytes(4) + raw).decode().rstrip("=")


def _decode_cursor(cursor: str) -> str:
    try:
        raw = base64.urlsafe_b64decode(cursor + "==")[4:]
        if 0 < len(raw) <= 1000 and _encode_cursor(raw.decode()) == cursor:
            return raw.decode()
    except ValueError:
        pass
    raise InvalidInput("cursor: is not one that this API gave. Pass a `nextCursor` on unchanged")
