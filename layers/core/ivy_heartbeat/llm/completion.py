"""What the clients of all providers share: a request, a reply, and the error when there is none."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, Literal, NotRequired, TypedDict

from msgspec import field

from ivy_heartbeat.blackboard.llm import ServerSupport
from ivy_heartbeat.model.checklist import ModelSettings
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.record import Frozen, JsonObject, replace
from ivy_heartbeat.net.deadline import Deadline


class Turn(TypedDict):
    role: Literal["user", "assistant"]
    content: str


class Prompt(TypedDict):
    system: str
    turns: NotRequired[list[Turn]]  # the conversation before `user`, oldest first
    user: str
    temperature: NotRequired[float]  # left out of the request if the server refuses it


def alternating_turns(prompt: Prompt) -> list[Turn]:
    """Gives the turns and then `user`, so that the user begins and the roles alternate.

    Bedrock and many chat templates refuse anything else.
    """
    turns: list[Turn] = []
    for turn in [*prompt.get("turns", ()), Turn(role="user", content=prompt["user"])]:
        if turns and turns[-1]["role"] == turn["role"]:
            turns[-1]["content"] += "\n\n" + turn["content"]
        else:
            turns.append(turn.copy())
    opening = [] if turns[0]["role"] == "user" else [Turn(role="user", content="(The conversation so far.)")]
    return opening + turns


class ReplySchema(Frozen):
    """The shape that a reply should have. Not every server enforces it, so validate the reply as well."""

    name: str
    description: str
    json_schema: JsonObject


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


BAD_REQUEST = (400, 422)
MODEL_FAULT = 424  # Bedrock's status for a model that garbles its output; gateways pass it on
REFUSES_SCHEMA = re.compile(r"response.format|json.schema|tool", re.I)
# The vendors' words for a refusal of the content, in an error and as a reason for stopping.
_BLAMES_CONTENT = re.compile(
    r"content[ _](filter|policy|management policy)|moderation|flagged|prohibited_content|invalid_prompt"
    r"|data_?inspection_?failed|content exists risk|\"refusal\"",
    re.I,
)
_BLAMES_ACCOUNT = re.compile(r"\b(account|key|organi[sz]ation)\b[^.\"]{0,40}flagged", re.I)
_STOPPED_FOR_CONTENT = re.compile(
    r"content_filter|refusal|guardrail|safety|prohibited_content|blocklist|spii|recitation", re.I
)
_AT_OUTPUT_CAP = ("length", "max_tokens")
_ADVICE = {
    401: "Check the model's api_key and headers",
    402: "Check the credit of the model's account",
    403: "Check that these credentials may use this model. On Bedrock, call it once as an administrator",
    404: "Check the model's name and base_url",
}


class ModelError(IvyError):
    """The model gave no reply."""

    def __init__(
        self, message: str, *, retryable: bool = False, retry_after_ms: int = 0, status: int | None = None
    ) -> None:
        super().__init__(message)
        self.retryable = retryable  # a later try may succeed
        self.retry_after_ms = retry_after_ms
        self.status = status  # the HTTP status, if the server answered


class ContentRefused(ModelError):
    """The server refused this prompt for what it says. It would do so again, but may answer others."""


class Question(Frozen):
    """Everything that one request to a model is made from."""

    model: ModelSettings  # with its references resolved
    prompt: Prompt
    schema: ReplySchema | None
    deadline: Deadline
    support: ServerSupport

    @property
    def sent_schema(self) -> ReplySchema | None:
        return None if self.support.takes_schema is False else self.schema

    @property
    def sent_temperature(self) -> float | None:
        return self.prompt.get("temperature") if self.support.takes_temperature else None

    @property
    def confirmed_support(self) -> ServerSupport:
        """What is known of the server once it has answered this request."""
        return replace(self.support, takes_schema=True) if self.sent_schema else self.support

    def has_temperature_refused_in(self, error_text: str) -> bool:
        return self.sent_temperature is not None and "temperature" in error_text.lower()

    def knowing(self, **support: Any) -> "Question":
        return replace(self, support=replace(self.support, **support))


class Completion(Frozen):
    text: str
    unfinished: str = ""  # why the model was stopped before the end of its reply; empty if it was not
    input_tokens: int = 0
    output_tokens: int = 0
    support: ServerSupport = field(default_factory=ServerSupport)  # pass it to the next call
    has_thinking: bool = False  # the model thought first, whether or not the server shows the thoughts

    @property
    def is_cut_off_by_thinking(self) -> bool:
        # Some servers give no sign of thinking, except that the cap is reached with nothing written.
        return self.unfinished in _AT_OUTPUT_CAP and (self.has_thinking or not self.text.strip())

    def whole_text(self) -> str:
        """The reply's text. Raises `InvalidReply` if the model was stopped before its end."""
        if self.is_cut_off_by_thinking:
            raise InvalidReply(
                "the model's reply was cut off, since thinking used up its output. "
                "Raise model.max_output_tokens, or lower model.reasoning_effort"
            )
        if self.unfinished:
            raise InvalidReply(f"the model's reply was cut off ({self.unfinished[:40]})")
        return self.text


def read_reply(reader: Callable[[Any], Completion], reply: object) -> Completion:
    """Reads a server's answer with a provider's reader. Raises `ModelError` if it has another shape."""
    try:
        return reader(reply)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ModelError(
            "the server's answer is no chat completion. Check base_url", retryable=True
        ) from None


def token_count(reported: object) -> int:
    return reported if isinstance(reported, int) and 0 <= reported < 10**9 else 0


def check_stop_reason(reason: object, explanation: object = None) -> None:
    """Raises `ContentRefused` if a filter, or the model itself, ended a reply because of the content."""
    if explanation or _STOPPED_FOR_CONTENT.match(str(reason)):
        raise ContentRefused(f"the model refused the content ({explanation or reason})", status=200)


def refusal(status: int, error_text: str, retry_after: str = "", details: str = "") -> ModelError:
    """The error for a request that the server turned away. `details` holds the vendor's codes for it.

    The status is 200 for an error that came in place of a reply, with no status of its own.
    """
    # Leave out the text of a 401: it often quotes part of the key, which scrubbing would not recognise.
    said = f" ({error_text.rstrip('.')})" if error_text and status != 401 else ""
    message, evidence = f"the model's server answered {status}{said}", f"{error_text}. {details}"
    is_about_content = _BLAMES_CONTENT.search(evidence) and not _BLAMES_ACCOUNT.search(error_text)
    if status in (200, *BAD_REQUEST, 403) and is_about_content:
        return ContentRefused(message, status=status)
    is_unpaid = "insufficient_quota" in evidence  # OpenAI sends it as a 429, but waiting does not help
    advice = _ADVICE.get(402 if is_unpaid else status)
    return ModelError(
        f"{message}. {advice}" if advice else message,
        status=status,
        retryable=not is_unpaid and (status in (200, 408, MODEL_FAULT, 429) or status >= 500),
        retry_after_ms=int(retry_after) * SECOND if re.fullmatch(r"[0-9]{1,9}", retry_after) else 0,
    )
