"""Finds the usable part of what a model wrote. Pure."""

import json
import re
from collections.abc import Iterator

from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.record import JsonObject

MAX_REPLY_LENGTH = 20_000

_THINKING_STARTS = re.compile(r"<(?:think|thinking|reasoning)>", re.I)
_THINKING_ENDS = re.compile(r"</(?:think|thinking|reasoning)>", re.I)


class InvalidReply(IvyError):
    """The model replied, but not with what was asked for."""


def shows_thinking(reply: str) -> bool:
    return bool(_THINKING_STARTS.search(reply) or _THINKING_ENDS.search(reply))


def without_thinking(reply: str) -> str:
    """The text after the last closing think tag. The opening tag may be missing: some servers omit it."""
    text = _THINKING_ENDS.split(reply)[-1].strip()
    if _THINKING_STARTS.search(text):
        raise InvalidReply("the model's reply ends while it is still thinking")
    if not text:
        raise InvalidReply("the model's reply is empty")
    if len(text) > MAX_REPLY_LENGTH:
        raise InvalidReply(f"the model's reply is over the limit of {MAX_REPLY_LENGTH:,} characters")
    return text


def json_objects(text: str) -> Iterator[JsonObject]:
    """Each JSON object in the text, whatever prose or code fences stand around it."""
    decoder, end = json.JSONDecoder(strict=False), 0
    for start in re.finditer(r'\{\s*"', text):
        if start.start() >= end:
            try:
                found, end = decoder.raw_decode(text, start.start())
            except RecursionError:
                return
            except ValueError:
                continue
            yield found
