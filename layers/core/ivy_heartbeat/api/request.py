"""Reads a proxy event into the one form that the resolver is given."""

import base64
import math
from typing import Any
from urllib.parse import quote, unquote

from pydantic_core import from_json

from ivy_heartbeat.api.schemas import PREFIX
from ivy_heartbeat.model.errors import InvalidInput, NotFound, TooLarge
from ivy_heartbeat.model.json_values import is_nested_past, walk
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.task import MAX_NAME_LENGTH

MAX_BODY_BYTES = 256_000
MAX_NESTING = 20


def route_path(event: JsonObject) -> str:
    """Without the base path that a custom domain puts before it."""
    _, prefix, rest = str(event.get("path") or "").partition(PREFIX + "/")
    return prefix + rest


def bearer_token(event: JsonObject) -> str:
    headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
    scheme, _, token = str(headers.get("authorization") or "").strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def plain_event(event: JsonObject, *, with_body: bool) -> JsonObject:
    """A body is JSON whatever its Content-Type says, since `curl -d` calls everything a form."""
    segments = [unquote(segment) for segment in route_path(event).split("/")]
    if any(len(segment) > MAX_NAME_LENGTH for segment in segments):
        raise NotFound(f"no name, id or token is longer than {MAX_NAME_LENGTH} characters")
    # Only the many-valued form: Powertools cuts a value of the other at its commas.
    query = {name: [value] for name, value in (event.get("queryStringParameters") or {}).items()}
    return {
        "httpMethod": event.get("httpMethod") or "",
        "path": "/".join(quote(segment, safe="", errors="replace") for segment in segments),
        "headers": {},
        "multiValueQueryStringParameters": query,
        "requestContext": event.get("requestContext") or {},
        "body": _body(event) if with_body else None,
    }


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


def _body(event: JsonObject) -> str:
    sent = event.get("body") or ""
    raw = base64.b64decode(sent) if event.get("isBase64Encoded") else sent.encode(errors="surrogatepass")
    if len(raw) > MAX_BODY_BYTES:
        raise TooLarge(f"the body is over the limit of {MAX_BODY_BYTES:,} bytes")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput("the body is not UTF-8. Send JSON in UTF-8") from None
