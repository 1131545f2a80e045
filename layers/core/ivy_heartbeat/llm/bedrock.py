"""The client for Bedrock's Converse."""

import json
from collections.abc import Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any

from ivy_heartbeat.llm.completion import Completion, Question, token_count
from ivy_heartbeat.llm.errors import ModelError, check_stop_reason, reading_reply, refusal
from ivy_heartbeat.model.record import JsonObject

_NOVA = "amazon.nova"
# boto3 takes no headers with a call, and its client is shared. So a hook adds those of the calling thread.
_headers: ContextVar[Mapping[str, str]] = ContextVar("headers")


def converse(client: Any, question: Question) -> Completion:
    from botocore import exceptions

    client.meta.events.register("before-sign.bedrock-runtime.Converse", _add_headers, unique_id=__name__)
    try:
        reply = question.deadline.run(partial(_send, client, question))
    except exceptions.ClientError as error:
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
        raise refusal(status, error.response.get("Error", {}).get("Message") or "") from None
    except exceptions.BotoCoreError as error:
        retryable = isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError)
        raise ModelError(f"cannot ask Bedrock: {error}", retryable=retryable) from None
    except TimeoutError:  # botocore's own timeouts are per read, so the deadline is ours
        message = f"Bedrock did not answer within {question.deadline.seconds:g} s"
        raise ModelError(message, retryable=True) from None
    with reading_reply():
        return _completion(reply)


def _send(client: Any, question: Question) -> Any:
    _headers.set(question.model.headers)
    return client.converse(**_arguments(question))


def _add_headers(request: Any, **_: object) -> None:
    for name, value in _headers.get({}).items():
        del request.headers[name]  # setting a header would add to it
        request.headers[name] = value


def _arguments(question: Question) -> JsonObject:
    model, system = question.model, [{"text": question.prompt["system"]}]
    messages = [{"role": turn["role"], "content": [{"text": turn["content"]}]} for turn in question.turns]
    arguments: JsonObject = {"modelId": model.name, "system": system, "messages": messages}
    if not (_NOVA in model.name and model.reasoning_effort == "high"):  # Nova then refuses any cap
        arguments["inferenceConfig"] = {"maxTokens": model.max_output_tokens}
    if question.sent_temperature is not None:
        arguments.setdefault("inferenceConfig", {})["temperature"] = question.sent_temperature
    if model.reasoning_effort:
        arguments["additionalModelRequestFields"] = _reasoning_fields(model.name, model.reasoning_effort)
    if schema := question.sent_schema:
        # The schema is sent as a tool that the model must call: more models take that than an output schema.
        named = {"name": schema.name}
        tool = named | {"description": schema.description, "inputSchema": {"json": schema.json_schema}}
        arguments["toolConfig"] = {"tools": [{"toolSpec": tool}], "toolChoice": {"tool": named}}
    return arguments


def _reasoning_fields(name: str, effort: str) -> JsonObject:
    """Converse has no parameter for reasoning, so each family of models takes fields of its own."""
    if "anthropic." in name:
        if effort == "none":
            return {"thinking": {"type": "disabled"}}
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
    if _NOVA in name:
        if effort == "none":
            return {"reasoningConfig": {"type": "disabled"}}
        return {"reasoningConfig": {"type": "enabled", "maxReasoningEffort": effort}}
    return {"reasoning_effort": effort}


def _completion(reply: JsonObject) -> Completion:
    stop = reply.get("stopReason")
    check_stop_reason(stop)
    blocks, usage = reply["output"]["message"]["content"], reply.get("usage", {})
    calls = [json.dumps(each["toolUse"]["input"], ensure_ascii=False) for each in blocks if "toolUse" in each]
    return Completion(
        "".join(calls) or "".join(block.get("text", "") for block in blocks),
        unfinished="" if stop in (None, "end_turn", "tool_use", "stop_sequence") else str(stop),
        input_tokens=token_count(usage.get("inputTokens")),
        output_tokens=token_count(usage.get("outputTokens")),
        has_thinking=any("reasoningContent" in block for block in blocks),
    )
