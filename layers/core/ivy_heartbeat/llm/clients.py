"""One call to a model: any OpenAI-compatible server, or Bedrock's Converse. The caller does the retrying."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ivy_heartbeat.llm.prompt import Prompt, ReplySchema, alternating_turns
from ivy_heartbeat.llm.replies import InvalidReply
from ivy_heartbeat.model.checklist import ModelSettings
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.llm import ServerSupport
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.fetch import FetchError, Request, Response, fetch
from ivy_heartbeat.secrets import Secrets

MAX_OUTPUT_TOKENS = 2000  # leaves room for a model that thinks first
_ADVICE = {
    401: "Check the model's api_key",
    403: "Check that these credentials may use this model. On Bedrock, call it once as an administrator",
    404: "Check the model's name and base_url",
}
BAD_REQUEST = (400, 422)
_REFUSES_SCHEMA = re.compile(r"response.format|json.schema|tool", re.I)


class ModelError(IvyError):
    """The model gave no reply."""

    def __init__(
        self, message: str, *, retryable: bool = False, retry_after_ms: int = 0, status: int | None = None
    ) -> None:
        super().__init__(message)
        self.retryable = retryable  # a later try may succeed
        self.retry_after_ms = retry_after_ms
        self.status = status  # the HTTP status, if the server answered


@dataclass(frozen=True)
class Completion:
    text: str
    unfinished: str = ""  # why the model was stopped before the end of its reply; empty if it was not
    input_tokens: int = 0
    output_tokens: int = 0
    support: ServerSupport = field(default_factory=ServerSupport)  # pass it to the next call

    def whole_text(self) -> str:
        """The reply's text. Raises `InvalidReply` if the model was stopped before its end."""
        if self.unfinished:
            raise InvalidReply(f"the model's reply was cut off ({self.unfinished[:40]})")
        return self.text


def complete(
    model: ModelSettings,
    host: Host,
    prompt: Prompt,
    schema: ReplySchema | None,
    seconds: float,
    support: ServerSupport,
) -> Completion:
    """Asks the model. Raises `ModelError`, whose message holds no secret.

    While `support` does not say whether the server takes an optional parameter, a refusal that names the
    parameter makes us ask again without it. Once `support` says, a refusal is raised whatever its text.
    """
    secrets = Secrets(host)
    try:
        # The name is resolved by a second `Secrets`, so that it is not masked in error messages.
        model = replace(model, name=Secrets(host).resolve(model.name))
        model = replace(
            model, base_url=secrets.resolve(model.base_url), api_key=secrets.resolve(model.api_key)
        )
        model = replace(model, proxy=secrets.resolve(model.proxy))
        secrets.protect(model.api_key)
        secrets.protect_login(model.proxy)
        if model.provider == "bedrock":
            return _converse(
                host.aws("bedrock-runtime"), model.name, prompt, schema, Deadline(seconds), support
            )
        return _chat(model, prompt, schema, Deadline(seconds), support)
    except IvyError as error:
        message = one_line(secrets.scrub(str(error)), 400)
        if isinstance(error, ModelError):
            raise ModelError(
                message, retryable=error.retryable, retry_after_ms=error.retry_after_ms, status=error.status
            ) from None
        permanent = not isinstance(error, FetchError) or error.cause in ("request", "certificate")
        raise ModelError(message, retryable=not permanent) from None


def _chat(
    model: ModelSettings,
    prompt: Prompt,
    schema: ReplySchema | None,
    deadline: Deadline,
    support: ServerSupport,
) -> Completion:
    """Calls an OpenAI-compatible server."""
    url, mark, query = model.base_url.partition("?")
    url = url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions" + mark + query
    headers = {"Content-Type": "application/json"}
    if model.api_key:
        headers["Authorization"] = f"Bearer {model.api_key}"
    messages = [{"role": "system", "content": prompt["system"]}, *alternating_turns(prompt)]

    while True:
        limit = "max_completion_tokens" if support.takes_max_tokens is False else "max_tokens"
        body: JsonObject = {"model": model.name, "messages": messages, limit: MAX_OUTPUT_TOKENS}
        if schema and support.takes_schema is not False:
            bound = {"name": schema.name, "strict": True, "schema": schema.json_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": bound}
        request = Request(
            url, "POST", headers, json.dumps(body).encode(), follow_redirects=False, proxy=model.proxy
        )
        response = fetch(request, deadline)
        if response.status == 200:
            support = replace(_confirmed(support, schema), takes_max_tokens=limit == "max_tokens")
            return replace(_read(_chat_completion, response.body), support=support)

        text = response.body.decode(errors="replace") if response.status in BAD_REQUEST else ""
        if support.takes_max_tokens is None and "max_completion_tokens" in text:
            support = replace(support, takes_max_tokens=False)
        elif schema and support.takes_schema is None and _REFUSES_SCHEMA.search(text):
            support = replace(support, takes_schema=False)
        else:
            raise _refusal(response.status, _error_text(response), response.headers.get("Retry-After", ""))


def _confirmed(support: ServerSupport, schema: ReplySchema | None) -> ServerSupport:
    """What is known once a call has succeeded."""
    return replace(support, takes_schema=True) if schema and support.takes_schema is None else support


def _chat_completion(body: bytes) -> Completion:
    reply = json.loads(body)
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    content, stop = choice["message"].get("content") or "", choice.get("finish_reason")
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    unfinished = stop if stop in ("length", "content_filter") else ""
    return Completion(
        text, unfinished, _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
    )


def _error_text(response: Response) -> str:
    try:
        error = json.loads(response.body)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""


def _converse(
    client: Any,
    name: str,
    prompt: Prompt,
    schema: ReplySchema | None,
    deadline: Deadline,
    support: ServerSupport,
) -> Completion:
    """Calls Bedrock."""
    from botocore import exceptions

    arguments: JsonObject = {
        "modelId": name,
        "system": [{"text": prompt["system"]}],
        "messages": [
            {"role": turn["role"], "content": [{"text": turn["content"]}]}
            for turn in alternating_turns(prompt)
        ],
        "inferenceConfig": {"maxTokens": MAX_OUTPUT_TOKENS},
    }
    if schema and support.takes_schema is not False:
        # The schema is sent as a tool that the model must call: more models take that than an output schema.
        tool = {
            "name": schema.name,
            "description": schema.description,
            "inputSchema": {"json": schema.json_schema},
        }
        arguments["toolConfig"] = {
            "tools": [{"toolSpec": tool}],
            "toolChoice": {"tool": {"name": schema.name}},
        }

    while True:
        try:
            reply = deadline.run(lambda: client.converse(**arguments))
            return replace(_read(_converse_completion, reply), support=_confirmed(support, schema))
        except exceptions.ClientError as error:
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
            error_text = error.response.get("Error", {}).get("Message") or ""
            may_be_the_schema = schema and support.takes_schema is None and status == 400
            if not (may_be_the_schema and _REFUSES_SCHEMA.search(error_text)):
                raise _refusal(status, error_text) from None
            support = replace(support, takes_schema=False)
            del arguments["toolConfig"]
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


def _refusal(status: int, error_text: str, retry_after: str = "") -> ModelError:
    """The error for an HTTP status other than 200."""
    # Leave out the text of a 401: it often quotes part of the key, which scrubbing would not recognise.
    said = f" ({error_text.rstrip('.')})" if error_text and status != 401 else ""
    advice = f". {_ADVICE[status]}" if status in _ADVICE else ""
    return ModelError(
        f"the model's server answered {status}{said}{advice}",
        status=status,
        retryable=status in (408, 429) or status >= 500,
        retry_after_ms=int(retry_after) * SECOND if re.fullmatch(r"[0-9]{1,9}", retry_after) else 0,
    )
