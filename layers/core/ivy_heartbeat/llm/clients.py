"""One call to a model: any OpenAI-compatible server, or Bedrock's Converse. The caller does the retrying."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ivy_heartbeat.model.checklist import ModelSettings
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.fetch import FetchError, Request, Response, fetch
from ivy_heartbeat.persona.data import Prompt
from ivy_heartbeat.secrets import Secrets

MAX_OUTPUT_TOKENS = 2000  # leaves room for a model that thinks first
_SCHEMA_NAME = "heartbeat_decision"
_ADVICE = {
    401: "Check the model's api_key",
    403: "Check that these credentials may use this model. On Bedrock, call it once as an administrator",
    404: "Check the model's name and base_url",
}
_REFUSES_SCHEMA = re.compile(r"response.format|json.schema|tool", re.I)


class ModelError(IvyError):
    """The model gave no reply."""

    def __init__(self, message: str, *, retryable: bool = False, retry_after_ms: int = 0) -> None:
        super().__init__(message)
        self.retryable = retryable  # a later try may succeed
        self.retry_after_ms = retry_after_ms


@dataclass(frozen=True)
class Completion:
    text: str
    unfinished: str = ""  # why the text is not the whole reply
    input_tokens: int = 0
    output_tokens: int = 0


def complete(
    model: ModelSettings, host: Host, prompt: Prompt, schema: JsonObject | None, seconds: float
) -> Completion:
    """Raises `ModelError`, whose message holds no secret."""
    secrets = Secrets(host)
    try:
        # A model's name is no secret even when a reference gives it, so it is resolved apart.
        model = replace(model, name=Secrets(host).resolve(model.name))
        model = replace(
            model, base_url=secrets.resolve(model.base_url), api_key=secrets.resolve(model.api_key)
        )
        secrets.protect(model.api_key)
        if model.provider == "bedrock":
            return _converse(host.aws("bedrock-runtime"), model.name, prompt, schema, Deadline(seconds))
        return _chat(model, prompt, schema, Deadline(seconds))
    except IvyError as error:
        message = one_line(secrets.scrub(str(error)), 400)
        if isinstance(error, ModelError):
            raise ModelError(
                message, retryable=error.retryable, retry_after_ms=error.retry_after_ms
            ) from None
        lasting = not isinstance(error, FetchError) or error.cause in ("request", "certificate")
        raise ModelError(message, retryable=not lasting) from None


def _chat(model: ModelSettings, prompt: Prompt, schema: JsonObject | None, deadline: Deadline) -> Completion:
    url, mark, query = model.base_url.partition("?")
    url = url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions" + mark + query
    headers = {"Content-Type": "application/json"}
    if model.api_key:
        headers["Authorization"] = f"Bearer {model.api_key}"
    body: JsonObject = {
        "model": model.name,
        "messages": [
            {"role": "system", "content": prompt["system"]},
            {"role": "user", "content": prompt["user"]},
        ],
        "max_tokens": MAX_OUTPUT_TOKENS,
    }
    if schema:
        bound = {"name": _SCHEMA_NAME, "strict": True, "schema": schema}
        body["response_format"] = {"type": "json_schema", "json_schema": bound}

    while True:
        request = Request(url, "POST", headers, json.dumps(body).encode(), follow_redirects=False)
        response = fetch(request, deadline)
        if response.status == 200:
            return _read(_chat_completion, response.body)
        if response.status not in (400, 422) or not _drop_refused_parameter(
            body, response.body.decode(errors="replace")
        ):
            raise _refusal(response.status, _complaint(response), response.headers.get("Retry-After", ""))


def _drop_refused_parameter(body: JsonObject, complaint: str) -> bool:
    """Drops the parameter that a server says it does not take, if it is one that we can do without."""
    if "max_tokens" in body and "max_completion_tokens" in complaint:
        body["max_completion_tokens"] = body.pop("max_tokens")
        return True
    return bool(_REFUSES_SCHEMA.search(complaint) and body.pop("response_format", None))


def _chat_completion(body: bytes) -> Completion:
    reply = json.loads(body)
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    content, stop = choice["message"].get("content") or "", choice.get("finish_reason")
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    unfinished = stop if stop in ("length", "content_filter") else ""
    return Completion(
        text, unfinished, _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
    )


def _complaint(response: Response) -> str:
    try:
        error = json.loads(response.body)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""


def _converse(
    client: Any, name: str, prompt: Prompt, schema: JsonObject | None, deadline: Deadline
) -> Completion:
    from botocore import exceptions

    arguments: JsonObject = {
        "modelId": name,
        "system": [{"text": prompt["system"]}],
        "messages": [{"role": "user", "content": [{"text": prompt["user"]}]}],
        "inferenceConfig": {"maxTokens": MAX_OUTPUT_TOKENS},
    }
    if schema:  # more of Bedrock's models can be made to call a tool than can be given an output schema
        tool = {"name": _SCHEMA_NAME, "description": "Give your decision.", "inputSchema": {"json": schema}}
        arguments["toolConfig"] = {
            "tools": [{"toolSpec": tool}],
            "toolChoice": {"tool": {"name": _SCHEMA_NAME}},
        }

    while True:
        try:
            return _read(_converse_completion, deadline.run(lambda: client.converse(**arguments)))
        except exceptions.ClientError as error:
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
            complaint = error.response.get("Error", {}).get("Message") or ""
            if not (
                status == 400 and _REFUSES_SCHEMA.search(complaint) and arguments.pop("toolConfig", None)
            ):
                raise _refusal(status, complaint) from None
        except exceptions.BotoCoreError as error:
            retryable = isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError)
            raise ModelError(f"cannot ask Bedrock: {error}", retryable=retryable) from None
        except TimeoutError:  # botocore's own timeouts are per read, so the deadline is ours
            raise ModelError(
                f"Bedrock did not answer within {deadline.seconds:g} s", retryable=True
            ) from None


def _converse_completion(reply: JsonObject) -> Completion:
    blocks, usage, stop = (
        reply["output"]["message"]["content"],
        reply.get("usage", {}),
        reply.get("stopReason"),
    )
    calls = [
        json.dumps(block["toolUse"]["input"], ensure_ascii=False) for block in blocks if "toolUse" in block
    ]
    text = "".join(calls or (block.get("text", "") for block in blocks))
    unfinished = "" if stop in (None, "end_turn", "tool_use", "stop_sequence") else str(stop)
    return Completion(text, unfinished, _count(usage.get("inputTokens")), _count(usage.get("outputTokens")))


def _read(reader: Callable[[Any], Completion], reply: object) -> Completion:
    try:
        return reader(reply)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ModelError(
            "the server's answer is no chat completion. Check base_url", retryable=True
        ) from None


def _count(tokens: object) -> int:
    return tokens if isinstance(tokens, int) and 0 <= tokens < 10**9 else 0


def _refusal(status: int, complaint: str, retry_after: str = "") -> ModelError:
    # A server that refuses a key often repeats part of it, which scrubbing would not recognise.
    said = f" ({complaint.rstrip('.')})" if complaint and status != 401 else ""
    advice = f". {_ADVICE[status]}" if status in _ADVICE else ""
    return ModelError(
        f"the model's server answered {status}{said}{advice}",
        retryable=status in (408, 429) or status >= 500,
        retry_after_ms=int(retry_after) * SECOND if re.fullmatch(r"[0-9]{1,9}", retry_after) else 0,
    )
