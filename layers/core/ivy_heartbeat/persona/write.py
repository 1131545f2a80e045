"""A persona's second step: turns the model's reply into a message, or withholds it. Pure."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from ivy_heartbeat.llm.replies import InvalidReply, without_thinking
from ivy_heartbeat.model.job import ModelRequest
from ivy_heartbeat.model.persona import ChatMessage, Note, Persona
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.structs import Frozen, replace
from ivy_heartbeat.model.text import printable
from ivy_heartbeat.persona.promises import asks_for_reminder, is_assent, is_empty_promise
from ivy_heartbeat.persona.subjects import sentences, touches
from ivy_heartbeat.persona.turns import after_message, after_no
from ivy_heartbeat.persona.wishes import is_avoided

MAX_MESSAGE_LENGTH = 4000
AVOIDED = "it brings up a subject that the human wants left alone"
REPEATS = "it nearly repeats a recent message"
NO_REMINDER = "I have not set a reminder. To set one: ivy-heartbeat remind WHEN TEXT"

# Some models write one of these words to mean that they have nothing to say.
_SILENCE_ALONE = re.compile(r"heartbeat ?ok|no ?(?:reply|response|message)|silent|silence|null")
_TOKEN = r"(?:HEARTBEAT\\?_OK|NO\\?_REPLY)"
# At the start, or at the end and not as the last word of a sentence.
_SILENCE_TOKEN = re.compile(rf"^[\W_]*{_TOKEN}|[.!?\n\u2014-][\W_]*{_TOKEN}[\W_]*$")
_FENCED = re.compile(r"```(?:text|plaintext)?\n(.*)\n```", re.S)
_QUOTED = re.compile(r'["\u201c]([^"\u201c\u201d]*)["\u201d]')
_SIMILAR, _CONTAINED, _SHORTEST_CONTAINED = 0.75, 0.9, 20


class ResponseOutcome(Frozen):
    persona: Persona
    message: ChatMessage | None = None
    withheld: str = ""  # why a valid reply is not sent
    error: str = ""


def handle_persona_response(
    reply: str,
    persona: Persona,
    request: ModelRequest,
    recent: Sequence[ChatMessage],
    now: int,
    *,
    notes: Sequence[Note] = (),
    reminders: Sequence[str] = (),
) -> ResponseOutcome:
    """Gives the persona after this reply, with the message to send or the reason why there is none.

    `recent` is newest first, `notes` are those in force, and `reminders` are the texts of those that are set.
    """
    unsent = after_failure(persona, request, now)
    try:
        text = read_message(reply, is_answer=request.is_answer)
        if text and request.is_answer:
            text = _checked_answer(text, recent, notes, reminders)
            persona = replace(persona, owes_answer=True)  # so that it never counts as unanswered
    except InvalidReply as error:
        return ResponseOutcome(unsent, error=str(error))
    if text is None:
        return ResponseOutcome(unsent, withheld="the model chose to say nothing")
    if not request.is_answer:
        text = _without(text, [each for each in sentences(text) if is_empty_promise(each, reminders)])
        if is_avoided(text, notes):
            return ResponseOutcome(unsent, withheld=AVOIDED)
        if text and is_near_repeat(text, (each.content for each in recent if each.role == "persona")):
            return ResponseOutcome(unsent, withheld=REPEATS)
    if not text:
        return ResponseOutcome(unsent, withheld="it only promises a reminder")
    message = ChatMessage(
        id=new_id(now),
        persona_id=persona.id,
        role="persona",
        content=text,
        timestamp=now,
        topic=request.topic,
    )
    return ResponseOutcome(after_message(persona, message, is_check_in=not request.is_answer), message)


def _checked_answer(
    text: str, recent: Sequence[ChatMessage], notes: Sequence[Note], reminders: Sequence[str]
) -> str:
    """Takes the sentences out of an answer that promise a reminder or bring up a subject to avoid."""
    since = list(takewhile(lambda message: message.role != "human", recent))
    question = next((message for message in recent if message.role == "human"), None)
    asked = question.content if question else ""
    # The human may raise such a subject themselves.
    closed = [
        note
        for note in notes
        if not touches(asked, note.about) and not (question and note.message_id == question.id)
    ]
    text = _without(text, [each for each in sentences(text) if is_avoided(each, closed)])
    if not text:
        raise InvalidReply(f"the model's answer was held back, since {AVOIDED}")
    if any(message.is_confirmation for message in since):
        return _without(text, [each for each in sentences(text) if is_empty_promise(each, ())])
    if any(map(asks_for_reminder, sentences(asked))):
        promises = [each for each in sentences(text) if is_assent(each) or is_empty_promise(each, ())]
    elif not (promises := [each for each in sentences(text) if is_empty_promise(each, reminders)]):
        return text
    return f"{_without(text, promises)}\n\n{NO_REMINDER}".strip()


def _without(text: str, unwanted: Iterable[str]) -> str:
    for sentence in unwanted:
        text = re.sub(rf"{re.escape(sentence)} *", "", text, count=1)
    return text.strip()


def after_failure(persona: Persona, request: ModelRequest, now: int) -> Persona:
    """The persona after a job that sent nothing. That lengthens its wait, unless it was an answer."""
    return persona if request.is_answer else after_no(persona, now)


def read_message(reply: str, *, is_answer: bool = False) -> str | None:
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
    if is_answer and re.fullmatch(rf"[\W_]*{_TOKEN}[\W_]*|\W*no reply\W*", text, re.I):
        raise InvalidReply("the model gave only a word for silence")
    is_silence = _SILENCE_ALONE.fullmatch(_words(text)) or _SILENCE_TOKEN.search(text)
    return None if is_silence and not is_answer else text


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
