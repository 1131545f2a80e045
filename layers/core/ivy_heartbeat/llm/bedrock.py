"""The client for Bedrock's Converse."""

import json
from collections.abc import Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any

from ivy_heartbeat.llm.completion import (
    REFUSES_SCHEMA,
    Completion,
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

# boto3 takes no headers with a call, and its client is shared. So a hook adds those of the calling thread.
_headers: ContextVar[Mapping[str, str]] = ContextVar("headers")


def converse(client: Any, question: Question) -> Completion:
    """Asks the model, leaving out a temperature or schema that turns out to be refused."""
    from botocore import exceptions

    client.meta.events.register("before-sign.bedrock-runtime.Converse", _add_headers, unique_id=__name__)
    while True:
        try:
            reply = question.deadline.run(partial(_send, client, question))
            return replace(read_reply(_completion, reply), support=question.confirmed_support)
        except exceptions.ClientError as error:
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
            error_text = error.response.get("Error", {}).get("Message") or ""
            may_be_the_schema = question.schema and question.support.takes_schema is None and status == 400
            if status == 400 and question.has_temperature_refused_in(error_text):
                question = question.knowing(takes_temperature=False)
            elif may_be_the_schema and REFUSES_SCHEMA.search(error_text):
                question = question.knowing(takes_schema=False)
            else:
                raise refusal(status, error_text) from None
        except exceptions.BotoCoreError as error:
            retryable = isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError)
            raise ModelError(f"cannot ask Bedrock: {error}", retryable=retryable) from None
        except TimeoutError:  # botocore's own timeouts are per read, so the deadline is ours
            raise ModelError(
                f"Bedrock did not answer within {question.deadline.seconds:g} s", retryable=True
            ) from None


def _send(client: Any, question: Question) -> object:
    _headers.set(question.model.headers)
    return client.converse(**_arguments(question))


def _add_headers(request: Any, **_: object) -> None:
    for name, value in _headers.get({}).items():
        del request.headers[name]  # setting a header would add to it
        request.headers[name] = value


def _arguments(question: Question) -> JsonObject:
    model, prompt = question.model, question.prompt
    arguments: JsonObject = {
        "modelId": model.name,
        "system": [{"text": prompt["system"]}],
        "messages": [
            {"role": turn["role"], "content": [{"text": turn["content"]}]}
            for turn in alternating_turns(prompt)
        ],
    }
    if not (_is_nova(model.name) and model.reasoning_effort == "high"):  # Nova then refuses any cap
        arguments["inferenceConfig"] = {"maxTokens": model.max_output_tokens}
    if question.sent_temperature is not None:
        arguments.setdefault("inferenceConfig", {})["temperature"] = question.sent_temperature
    if model.reasoning_effort:
        arguments["additionalModelRequestFields"] = _reasoning_fields(model.name, model.reasoning_effort)
    if schema := question.sent_schema:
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
    return arguments


def _reasoning_fields(name: str, effort: str) -> JsonObject:
    """Converse has no parameter for reasoning, so each family of models takes fields of its own."""
    if "anthropic." in name:
        if effort == "none":
            return {"thinking": {"type": "disabled"}}
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
    if _is_nova(name):
        if effort == "none":
            return {"reasoningConfig": {"type": "disabled"}}
        return {"reasoningConfig": {"type": "enabled", "maxReasoningEffort": effort}}
    return {"reasoning_effort": effort}


def _is_nova(name: str) -> bool:
    return "amazon.nova" in name


def _completion(reply: JsonObject) -> Completion:
    stop = reply.get("stopReason")
    check_stop_reason(stop)
    blocks, usage = reply["output"]["message"]["content"], reply.get("usage", {})
    calls = [
        json.dumps(block["toolUse"]["input"], ensure_ascii=False) for block in blocks if "toolUse" in block
    ]
    written = "".join(block.get("text", "") for block in blocks)
    return Completion(
        "".join(calls) or written,
        unfinished="" if stop in (None, "end_turn", "tool_use", "stop_sequence") else str(stop),
        input_tokens=token_count(usage.get("inputTokens")),
        output_tokens=token_count(usage.get("outputTokens")),
        has_thinking=shows_thinking(written) or any("reasoningContent" in block for block in blocks),
    )
