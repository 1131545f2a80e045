"""Checks a proxy event against the API's limits, and puts it in the form that the resolver expects."""

import base64
import math
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import quote, unquote

from pydantic_core import from_json

from ivy_heartbeat.api.schemas import PREFIX
from ivy_heartbeat.checklist.problems import shown_key, suggestion
from ivy_heartbeat.model.errors import InvalidInput, NotFound, TooLarge
from ivy_heartbeat.model.json_values import is_nested_past, walk
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.task import MAX_NAME_LENGTH

MAX_BODY_BYTES = 256_000
MAX_NESTING = 20


def route_path(event: JsonObject) -> str:
    """The path from `/api/v1` on, without a custom domain's base path."""
    _, prefix, rest = str(event.get("path") or "").partition(PREFIX + "/")
    return prefix + rest


def authorization(event: JsonObject) -> str:
    headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
    return str(headers.get("authorization") or "")


def normalized_event(event: JsonObject, *, path_only: bool) -> JsonObject:
    """The event for the resolver. With `path_only`, its query and body are left out unread.

    Headers are dropped, so a body is read as JSON whatever its Content-Type: `curl -d` calls it a form.
    """
    segments = [unquote(segment) for segment in route_path(event).split("/")]
    if any(len(segment) > MAX_NAME_LENGTH for segment in segments):
        raise NotFound(f"no name, id or token is longer than {MAX_NAME_LENGTH} characters")
    return {
        "httpMethod": event.get("httpMethod") or "",
        "path": "/".join(quote(segment, safe="", errors="replace") for segment in segments),
        "headers": {},
        # Not `queryStringParameters`: Powertools would split those values at their commas.
        "multiValueQueryStringParameters": {} if path_only else _query(event),
        "requestContext": event.get("requestContext") or {},
        "body": None if path_only else _body(event),
    }


def check_query(query: Mapping[str, list[str]], known: Collection[str]) -> None:
    """Refuses a parameter that is unknown or has two values. Ignoring it would give a wrong answer."""
    for name, values in query.items():
        if name not in known:
            advice = suggestion(name, known, "parameters") if known else "This route takes none"
            raise InvalidInput(f"unknown query parameter {shown_key(name)}. {advice}")
        if len(values) > 1:
            raise InvalidInput(f"the query parameter '{name}' is given more than once. Give it one value")


def parse_json(text: str) -> Any:
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidInput(f"the body is not valid JSON: {error}") from None
    if is_nested_past(value, MAX_NESTING):
        raise InvalidInput(f"the body is nested deeper than the limit of {MAX_NESTING} levels")
    if any(isinstance(each, float) and math.isinf(each) for _, each in walk(value)):
        raise InvalidInput("the body holds a number that is too large")
    return value


def _query(event: JsonObject) -> dict[str, list[str]]:
    """Each parameter with its distinct values."""
    last_values = {name: [value] for name, value in (event.get("queryStringParameters") or {}).items()}
    query = event.get("multiValueQueryStringParameters") or last_values
    return {name: list(dict.fromkeys(values)) for name, values in query.items()}


def _body(event: JsonObject) -> str:
    sent = event.get("body") or ""
    raw = base64.b64decode(sent) if event.get("isBase64Encoded") else sent.encode(errors="surrogatepass")
    if len(raw) > MAX_BODY_BYTES:
        raise TooLarge(f"the body is over the limit of {MAX_BODY_BYTES:,} bytes")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput("the body is not UTF-8. Send JSON in UTF-8") from None
