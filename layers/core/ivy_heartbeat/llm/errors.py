"""Why a model gave no reply, and whether to try again."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.errors import IvyError

BAD_REQUEST = (400, 422)
MODEL_FAULT = 424  # Bedrock's status for a model that garbles its output; gateways pass it on
WRONG_SHAPE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)  # of JSON, as it is read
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
        self.body = ""  # of that answer; not scrubbed, so `complete` does not pass it on


class ContentRefused(ModelError):
    """The server refused this prompt for what it says. It would do so again, but may answer others."""


@contextmanager
def reading_reply() -> Iterator[None]:
    """Raises `ModelError` if the server's answer turns out to have another shape."""
    try:
        yield
    except WRONG_SHAPE:
        raise ModelError(
            "the server's answer is no chat completion. Check base_url", retryable=True
        ) from None


def check_stop_reason(reason: object, explanation: object = None) -> None:
    """Raises `ContentRefused` if a filter, or the model itself, ended a reply because of the content."""
    if explanation or _STOPPED_FOR_CONTENT.match(str(reason)):
        raise ContentRefused(f"the model refused the content ({explanation or reason})", status=200)


def refusal(
    status: int, error_text: str, retry_after: str = "", details: str = "", body: str = ""
) -> ModelError:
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
    error = ModelError(
        f"{message}. {advice}" if advice else message,
        status=status,
        retryable=not is_unpaid and (status in (200, 408, MODEL_FAULT, 429) or status >= 500),
        retry_after_ms=int(retry_after) * SECOND if re.fullmatch(r"[0-9]{1,9}", retry_after) else 0,
    )
    error.body = body or error_text
    return error
