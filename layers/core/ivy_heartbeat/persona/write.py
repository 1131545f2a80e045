"""A persona's second step: turns the model's reply into a message, or withholds it. Pure."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ivy_heartbeat.llm.replies import InvalidReply, without_thinking
from ivy_heartbeat.model.job import ModelRequest
from ivy_heartbeat.model.persona import ChatMessage, Persona
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.text import printable
from ivy_heartbeat.persona.turns import after_message, after_no

MAX_MESSAGE_LENGTH = 4000

# Some models write one of these words to mean that they have nothing to say.
_SILENCE_ALONE = re.compile(r"heartbeat ?ok|no ?(?:reply|response|message)|silent|silence|null")
_SILENCE_TOKEN = re.compile(r"^[\W_]*(?:HEARTBEAT\\?_OK|NO\\?_REPLY)|(?:HEARTBEAT\\?_OK|NO\\?_REPLY)[\W_]*$")
_FENCED = re.compile(r"```(?:text|plaintext)?\n(.*)\n```", re.S)
_QUOTED = re.compile(r'["\u201c]([^"\u201c\u201d]*)["\u201d]')
_SIMILAR, _CONTAINED, _SHORTEST_CONTAINED = 0.75, 0.9, 20


@dataclass(frozen=True)
class ResponseOutcome:
    persona: Persona
    message: ChatMessage | None = None
    withheld: str = ""  # why a valid reply is not sent
    error: str = ""


def handle_persona_response(
    reply: str, persona: Persona, request: ModelRequest, recent: Sequence[ChatMessage], now: int
) -> ResponseOutcome:
    """Gives the persona after this reply, with the message to send or the reason why there is none."""
    unsent = after_failure(persona, request, now)
    try:
        text = read_message(reply)
    except InvalidReply as error:
        return ResponseOutcome(unsent, error=str(error))
    if text is None:
        return ResponseOutcome(unsent, withheld="the model chose to say nothing")
    said = (message.content for message in recent if message.role == "persona")
    if not request.is_answer and is_near_repeat(text, said):
        return ResponseOutcome(unsent, withheld="it nearly repeats a recent message")
    message = ChatMessage(
        id=new_id(now),
        persona_id=persona.id,
        role="persona",
        content=text,
        timestamp=now,
        topic=request.topic,
    )
    return ResponseOutcome(after_message(persona, message, is_check_in=not request.is_answer), message)


def after_failure(persona: Persona, request: ModelRequest, now: int) -> Persona:
    """The persona after a job that sent nothing. That lengthens its wait, unless it was an answer."""
    return persona if request.is_answer else after_no(persona, now)


def read_message(reply: str) -> str | None:
    """The message in a reply, or None if the model chose to say nothing. Raises `InvalidReply`."""
    text = printable(without_thinking(reply)).strip()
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
    """Whether the text nearly repeats an earlier one.

    It compares runs of three characters, which works in any language and for any order of sentences.
    """
    new = _trigrams(text)
    for old in map(_trigrams, earlier):
        shared, shorter = len(new & old), min(len(new), len(old))
        if 2 * shared >= _SIMILAR * (len(new) + len(old)):
            return True
        if shorter >= _SHORTEST_CONTAINED and shared >= _CONTAINED * shorter:
            return True
    return False


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _trigrams(text: str) -> set[str]:
    padded = f" {_words(text) or text} "
    return {padded[start : start + 3] for start in range(len(padded) - 2)}
