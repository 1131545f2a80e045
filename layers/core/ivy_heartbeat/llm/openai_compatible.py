"""The client for any server with OpenAI's chat completions."""

import json
import math
import re
from contextlib import suppress
from itertools import accumulate

from ivy_heartbeat.llm.completion import (
    Completion,
    InvalidReply,
    Question,
    Token,
    token_count,
    without_thinking,
)
from ivy_heartbeat.llm.errors import WRONG_SHAPE, ModelError, check_stop_reason, reading_reply, refusal
from ivy_heartbeat.model.checklist import ModelSettings
from ivy_heartbeat.model.record import JsonObject, replace
from ivy_heartbeat.net.fetch import Request, Response, fetch

# Reasons for stopping that leave half a reply. Servers have too many words for a normal end to list those.
_CUT_OFF = ("length", "max_tokens", "model_length")
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
_MAX_REPLY_BYTES = 16_000_000  # with log-probabilities, each token of thinking takes 500 bytes or more
_TOP_LOGPROBS = 5  # the most that some servers allow


def chat(question: Question) -> Completion:
    request = request_to(question.model, "/chat/completions", _body(question))
    response = fetch(replace(request, max_bytes=_MAX_REPLY_BYTES), question.deadline)
    _raise_if_failed(response)
    with reading_reply():
        return _completion(json.loads(response.body))


def request_to(model: ModelSettings, path: str, body: JsonObject | None = None) -> Request:
    url, mark, query = model.base_url.partition("?")
    url = url.rstrip("/").removesuffix("/chat/completions") + path + mark + query
    headers = {"Content-Type": "application/json"} if body else {}
    if model.api_key and "authorization" not in map(str.lower, model.headers):
        headers["Authorization"] = f"Bearer {model.api_key}"
    request = Request(url, "GET", headers | model.headers, follow_redirects=False, proxy=model.proxy)
    return replace(request, method="POST", body=json.dumps(body).encode()) if body else request


def _body(question: Question) -> JsonObject:
    model = question.model
    cap = "max_completion_tokens" if question.support.takes_max_tokens is False else "max_tokens"
    messages = [{"role": "system", "content": question.prompt["system"]}, *question.turns]
    body: JsonObject = {"model": model.name, "messages": messages, cap: model.max_output_tokens}
    if question.sent_temperature is not None:
        body["temperature"] = question.sent_temperature
    if question.sends_logprobs:
        body |= {"logprobs": True, "top_logprobs": _TOP_LOGPROBS}
    if model.reasoning_effort:
        body["reasoning_effort"] = model.reasoning_effort
    if schema := question.sent_schema:
        bound = {"name": schema.name, "strict": True, "schema": schema.json_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": bound}
    return body


def _completion(reply: JsonObject) -> Completion:
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    stop = choice.get("finish_reason")
    check_stop_reason(stop, (choice.get("message") or {}).get("refusal"))
    if stop in _BROKEN_OFF:
        raise ModelError(f"the model's server broke off its reply ({stop})", retryable=True)
    message = choice["message"]
    content = message.get("content") or ""
    parts = [{"text": content}] if isinstance(content, str) else content
    # Each server reports thinking in its own way.
    signs_of_thinking = (
        (usage.get("completion_tokens_details") or {}).get("reasoning_tokens"),
        message.get("reasoning_content"),
        message.get("reasoning"),
        any(part.get("type") == "thinking" for part in parts),
    )
    text = "".join(part.get("text", "") for part in parts)
    return Completion(
        text,
        unfinished=stop if stop in _CUT_OFF else "",
        input_tokens=token_count(usage.get("prompt_tokens")),
        output_tokens=token_count(usage.get("completion_tokens")),
        has_thinking=any(signs_of_thinking),
        tokens=_tokens(choice, text),
    )


def _tokens(choice: JsonObject, text: str) -> tuple[Token, ...]:
    """Gives the tokens from where the text starts, since some servers list those of the thinking too."""
    with suppress(*WRONG_SHAPE, OverflowError, InvalidReply):  # the reply is of use without them
        listed = choice["logprobs"]["content"]
        written = [each["token"] for each in listed]
        start = "".join(written).rfind(without_thinking(text))
        return tuple(
            Token(
                each["token"], [(str(top["token"]), math.exp(top["logprob"])) for top in each["top_logprobs"]]
            )
            for each, end in zip(listed, accumulate(map(len, written)), strict=True)
            if end > start
        )
    return ()


def _raise_if_failed(response: Response) -> None:
    """Raises the error that a response reports, by its status or in its body."""
    error, status = _error_in(response), response.status
    if status == 200:
        if not error:
            return
        # A gateway that has already sent its 200 gives the true status as the error's code.
        code = str(error.get("code"))
        status = int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else 200
    metadata = error.get("metadata")
    labels = [error.get("code"), error.get("type")]
    if isinstance(metadata, dict):  # OpenRouter's
        labels += [metadata.get("error_type"), "flagged_input" in metadata and "flagged"]
    text, retry_after = str(error.get("message") or ""), response.headers.get("Retry-After", "")
    raise refusal(status, text, retry_after, json.dumps(labels), response.body.decode(errors="replace"))


def _error_in(response: Response) -> JsonObject:
    """The vendor's account of an error, wherever in the body it is. Empty if there is none."""
    try:
        body = json.loads(response.body)
        body = body[0] if isinstance(body, list) else body  # Gemini wraps it in a list
        error = body.get("error") or (body.get("choices") or [{}])[0].get("error")
        if not error and response.status != 200:
            error = body.get("detail") or body
    except WRONG_SHAPE:
        return {}
    return error if isinstance(error, dict) else {"message": error} if error else {}
