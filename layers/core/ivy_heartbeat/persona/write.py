"""Reads what a model wrote, and trusts none of it. Pure."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.text import one_line, printable

# Every key is required, as the strict mode of OpenAI's API demands.
DECISION_SCHEMA: JsonObject = {
    "type": "object",
    "properties": {
        "should_respond": {"type": "boolean"},
        "topic": {"type": "string"},
        "message": {"type": "string"},
    },
    "required": ["should_respond", "topic", "message"],
    "additionalProperties": False,
}
MAX_REPLY_LENGTH = 20_000
MAX_MESSAGE_LENGTH = 4000

_ANSWERS = {"true": True, "yes": True, "false": False, "no": False}
_NOTHING = frozenset({"", "null", "none", "n/a"})
_THINKING_STARTS = re.compile(r"<(?:think|thinking|reasoning)>", re.I)
_THINKING_ENDS = re.compile(r"</(?:think|thinking|reasoning)>", re.I)
# What models that were trained for other assistants write in place of a message: alone, or at either end.
_SILENCE_ALONE = re.compile(r"heartbeat ?ok|no ?(?:reply|response|message)|silent|silence|null")
_SILENCE_TOKEN = re.compile(r"^[\W_]*(?:HEARTBEAT\\?_OK|NO\\?_REPLY)|(?:HEARTBEAT\\?_OK|NO\\?_REPLY)[\W_]*$")
_FENCED = re.compile(r"```(?:text|plaintext)?\n(.*)\n```", re.S)
_QUOTED = re.compile(r'["\u201c]([^"\u201c\u201d]*)["\u201d]')
_SIMILAR, _CONTAINED, _SHORTEST_CONTAINED = 0.75, 0.9, 20


class InvalidReply(IvyError):
    pass


@dataclass(frozen=True)
class Decision:
    should_respond: bool
    topic: str | None = None
    message: str | None = None


def read_decision(reply: str | Mapping[str, Any]) -> Decision:
    if not isinstance(reply, str):
        return _decision(reply)
    decisions = [_decision(found) for found in _objects(_spoken(reply)) if "should_respond" in found]
    if not decisions:
        raise InvalidReply("the model's reply holds no JSON object with should_respond")
    if len({decision.should_respond for decision in decisions}) > 1:
        raise InvalidReply("the model's reply says both yes and no")
    return decisions[-1]


def read_message(reply: str) -> str | None:
    """None when the model has chosen to say nothing."""
    text = printable(_spoken(reply)).strip()
    for wrapping in (_FENCED, _QUOTED):
        text = found[1].strip() if (found := wrapping.fullmatch(text)) else text
    if not text:
        raise InvalidReply("the model's reply is empty")
    if len(text) > MAX_MESSAGE_LENGTH:
        raise InvalidReply(f"the model's message is over the limit of {MAX_MESSAGE_LENGTH:,} characters")
    if text.startswith(('{"', "{\n", "```json")) or '"should_respond"' in text:
        raise InvalidReply("the model replied with JSON where plain text was asked for")
    return None if _SILENCE_ALONE.fullmatch(_words(text)) or _SILENCE_TOKEN.search(text) else text


def is_near_repeat(text: str, earlier: Iterable[str]) -> bool:
    """By shared runs of three characters, which works in any language and in any order of sentences."""
    new = _trigrams(text)
    for old in map(_trigrams, earlier):
        shared, shorter = len(new & old), min(len(new), len(old))
        if 2 * shared >= _SIMILAR * (len(new) + len(old)):
            return True
        if shorter >= _SHORTEST_CONTAINED and shared >= _CONTAINED * shorter:
            return True
    return False


def _spoken(reply: str) -> str:
    """Without the model's thinking, whose opening tag some servers keep in the prompt."""
    text = _THINKING_ENDS.split(reply)[-1].strip()
    if _THINKING_STARTS.search(text):
        raise InvalidReply("the model's reply ends while it is still thinking")
    if not text:
        raise InvalidReply("the model's reply is empty")
    if len(text) > MAX_REPLY_LENGTH:
        raise InvalidReply(f"the model's reply is over the limit of {MAX_REPLY_LENGTH:,} characters")
    return text


def _objects(text: str) -> Iterator[JsonObject]:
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


def _decision(found: Mapping[str, Any]) -> Decision:
    answer = _ANSWERS.get(str(found.get("should_respond")).strip().lower())
    if answer is None:
        raise InvalidReply("should_respond in the model's reply is neither true nor false")
    if not answer:
        return Decision(False)
    return Decision(True, _text(found, "topic", 200), _text(found, "message", MAX_MESSAGE_LENGTH))


def _text(found: Mapping[str, Any], key: str, limit: int) -> str | None:
    value = found.get(key)
    if not isinstance(value, str | None):
        raise InvalidReply(f"{key} in the model's reply is not text")
    text = one_line(value or "", limit)
    return None if text.lower() in _NOTHING else text


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _trigrams(text: str) -> set[str]:
    padded = f" {_words(text) or text} "
    return {padded[start : start + 3] for start in range(len(padded) - 2)}
