"""The client for any server with OpenAI's chat completions."""

import json
import re

from ivy_heartbeat.llm.completion import (
    BAD_REQUEST,
    REFUSES_SCHEMA,
    Completion,
    ContentRefused,
    ModelError,
    Question,
    alternating_turns,
    check_stop_reason,
    read_reply,
    refusal,
    shows_thinking,
    token_count,
)
from ivy_heartbeat.model.record import JsonObject, replace
from ivy_heartbeat.net.fetch import Request, Response, fetch

# Reasons for stopping that leave half a reply. Servers have too many words for a normal end to list those.
_CUT_OFF = ("length", "max_tokens", "model_length")
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")


def chat(question: Question) -> Completion:
    """Asks the model, leaving out an optional parameter that the server turns out to refuse."""
    while True:
        response, support = fetch(_request(question), question.deadline), question.support
        failure = _failure(response)
        if failure is None:
            known = replace(
                question.confirmed_support, takes_max_tokens=support.takes_max_tokens is not False
            )
            return replace(read_reply(_completion, response.body), support=known)

        may_be_a_parameter = failure.status in BAD_REQUEST and not isinstance(failure, ContentRefused)
        text = response.body.decode(errors="replace") if may_be_a_parameter else ""
        if support.takes_max_tokens is None and "max_completion_tokens" in text:
            question = question.knowing(takes_max_tokens=False)
        elif question.has_temperature_refused_in(text):
            question = question.knowing(takes_temperature=False)
        elif question.schema and support.takes_schema is None and REFUSES_SCHEMA.search(text):
            question = question.knowing(takes_schema=False)
        else:
            raise failure


def _request(question: Question) -> Request:
    model, prompt = question.model, question.prompt
    url, mark, query = model.base_url.partition("?")
    url = url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions" + mark + query
    headers = {"Content-Type": "application/json"}
    if model.api_key:
        headers["Authorization"] = f"Bearer {model.api_key}"

    cap = "max_completion_tokens" if question.support.takes_max_tokens is False else "max_tokens"
    messages = [{"role": "system", "content": prompt["system"]}, *alternating_turns(prompt)]
    body: JsonObject = {"model": model.name, "messages": messages, cap: model.max_output_tokens}
    if question.sent_temperature is not None:
        body["temperature"] = question.sent_temperature
    if model.reasoning_effort:
        body["reasoning_effort"] = model.reasoning_effort
    if schema := question.sent_schema:
        bound = {"name": schema.name, "strict": True, "schema": schema.json_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": bound}
    return Request(
        url,
        "POST",
        headers | model.headers,
        json.dumps(body).encode(),
        follow_redirects=False,
        proxy=model.proxy,
    )


def _completion(body: bytes) -> Completion:
    reply = json.loads(body)
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    stop = choice.get("finish_reason")
    check_stop_reason(stop, (choice.get("message") or {}).get("refusal"))
    if stop in _BROKEN_OFF:
        raise ModelError(f"the model's server broke off its reply ({stop})", retryable=True)
    message = choice["message"]
    content = message.get("content") or ""
    parts = [{"text": content}] if isinstance(content, str) else content
    text = "".join(part.get("text", "") for part in parts)
    # Each server reports thinking in its own way.
    signs_of_thinking = (
        (usage.get("completion_tokens_details") or {}).get("reasoning_tokens"),
        message.get("reasoning_content"),
        message.get("reasoning"),
        any(part.get("type") == "thinking" for part in parts),
        shows_thinking(text),
    )
    return Completion(
        text,
        unfinished=stop if stop in _CUT_OFF else "",
        input_tokens=token_count(usage.get("prompt_tokens")),
        output_tokens=token_count(usage.get("completion_tokens")),
        has_thinking=any(signs_of_thinking),
    )


def _failure(response: Response) -> ModelError | None:
    """The error that a response reports, by its status or in its body. None if it reports none."""
    error, status = _error_in(response), response.status
    if status == 200:
        if not error:
            return None
        # A gateway that has already sent its 200 gives the true status as the error's code.
        code = str(error.get("code"))
        status = int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else 200
    metadata = error.get("metadata")
    labels = [error.get("code"), error.get("type")]
    if isinstance(metadata, dict):  # OpenRouter's
        labels += [metadata.get("error_type"), "flagged_input" in metadata and "flagged"]
    text, retry_after = str(error.get("message") or ""), response.headers.get("Retry-After", "")
    return refusal(status, text, retry_after, json.dumps(labels))


def _error_in(response: Response) -> JsonObject:
    """The vendor's account of an error, wherever in the body it is. Empty if there is none."""
    try:
        body = json.loads(response.body)
        body = body[0] if isinstance(body, list) else body  # Gemini wraps it in a list
        error = body.get("error") or (body.get("choices") or [{}])[0].get("error")
        if not error and response.status != 200:
            error = body.get("detail") or body
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
    return error if isinstance(error, dict) else {"message": error} if error else {}
