"""The client for any server with OpenAI's chat completions."""

import json

from ivy_heartbeat.llm.completion import (
    BAD_REQUEST,
    REFUSES_SCHEMA,
    Completion,
    Question,
    read_reply,
    refusal,
    token_count,
)
from ivy_heartbeat.llm.prompt import alternating_turns
from ivy_heartbeat.llm.replies import shows_thinking
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.net.fetch import Request, Response, fetch


def chat(question: Question) -> Completion:
    """Asks the model, leaving out an optional parameter that the server turns out to refuse."""
    while True:
        response, support = fetch(_request(question), question.deadline), question.support
        if response.status == 200:
            known = replace(
                question.confirmed_support, takes_max_tokens=support.takes_max_tokens is not False
            )
            return replace(read_reply(_completion, response.body), support=known)

        text = response.body.decode(errors="replace") if response.status in BAD_REQUEST else ""
        if support.takes_max_tokens is None and "max_completion_tokens" in text:
            question = question.knowing(takes_max_tokens=False)
        elif question.schema and support.takes_schema is None and REFUSES_SCHEMA.search(text):
            question = question.knowing(takes_schema=False)
        else:
            raise refusal(response.status, _error_text(response), response.headers.get("Retry-After", ""))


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
    message, stop = choice["message"], choice.get("finish_reason")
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
        unfinished=stop if stop in ("length", "content_filter") else "",
        input_tokens=token_count(usage.get("prompt_tokens")),
        output_tokens=token_count(usage.get("completion_tokens")),
        has_thinking=any(signs_of_thinking),
    )


def _error_text(response: Response) -> str:
    try:
        error = json.loads(response.body)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
