"""A model server on loopback that speaks OpenAI's chat completions and Bedrock's Converse.

with ModelServer(decide=yes("Marathon"), write="How was the run?") as model:
    ...  # use model.settings() as the checklist's `model`, then look at model.calls
"""

import json
import math
from dataclasses import dataclass

from tests.servers.http import HttpServer, Raw, Reply

NO = json.dumps({"should_respond": False})
INPUT_TOKENS, OUTPUT_TOKENS = 700, 20


def yes(topic=None, message=None):
    return json.dumps({"should_respond": True, "topic": topic, "message": message})


def noted(*notes):
    """The reply to a request for notes. Each is (kind, quote), and may go on with when and about."""
    fields = ("kind", "quote", "when", "about")
    return json.dumps({"notes": [dict(zip(fields, note, strict=False)) for note in notes]})


@dataclass
class CutOff:
    """A reply that ran into the token limit."""

    text: str


@dataclass
class Leaning:
    """Yes or No, whichever is likelier, with log-probabilities if the request asks for them."""

    yes: float  # the chance

    @property
    def text(self):
        return "Yes" if self.yes > 0.5 else "No"

    @property
    def logprobs(self):
        chances = {"Yes": self.yes / 2, " yes": self.yes / 2, "No": 1 - self.yes}
        top = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
        return {"content": [{"token": self.text, "top_logprobs": top}]}


@dataclass
class Call:
    protocol: str
    body: dict
    headers: object
    system: str
    turns: list  # (role, text) of each message after the system's

    @property
    def user(self):
        return self.turns[-1][1]

    @property
    def temperature(self):
        return self.body.get("inferenceConfig", self.body).get("temperature")

    @property
    def is_check(self):
        return "should_respond" in self.system

    @property
    def is_for_notes(self):
        return self.system.startswith("You take notes")


class ModelServer(HttpServer):
    """`decide` answers heartbeat checks, `notes` the requests for notes, and `write` those for a message.

    Each is a text, a `CutOff`, a `Leaning`, a `Reply`, a function from the `Call` to one, or a list of those:
    one for each call, with the last one repeated.
    """

    def __init__(self, decide=NO, write="Hello."):
        super().__init__({"*": self._answer})
        self.decide, self.write, self.notes = decide, write, noted()
        self.calls = []

    def settings(self, provider="openai", **more):
        address = {"base_url": self.url("/v1")} if provider == "openai" else {}
        return {"provider": provider, "name": "test-model", **address, **more}

    def _answer(self, request):
        body = request.json()
        if request.path == "/v1/chat/completions":
            (_, system), *turns = [(each["role"], each["content"]) for each in body["messages"]]
            call = Call("openai", body, request.headers, system, turns)
        elif request.path.startswith("/model/") and request.path.endswith("/converse"):
            turns = [(each["role"], each["content"][0]["text"]) for each in body["messages"]]
            call = Call("bedrock", body, request.headers, body["system"][0]["text"], turns)
        else:
            return Reply(404)
        self.calls.append(call)
        script = self.decide if call.is_check else self.notes if call.is_for_notes else self.write
        if isinstance(script, list):
            script = script.pop(0) if len(script) > 1 else script[0]
        reply = script(call) if callable(script) else script
        if isinstance(reply, Reply | Raw):
            return reply
        cut = isinstance(reply, CutOff)
        wrap = _chat_completion if call.protocol == "openai" else _converse_reply
        answer = wrap(call, getattr(reply, "text", reply), cut)
        if isinstance(reply, Leaning) and body.get("logprobs"):
            answer["choices"][0]["logprobs"] = reply.logprobs
        return Reply(body=answer)


def refusal(status, message="No.", **headers):
    """With the message where each protocol has it."""
    return Reply(status, {"error": {"message": message}, "message": message}, headers)


def _stopped(reason, **choice):
    return Reply(body={"choices": [{"finish_reason": reason, **choice}]})


def _converse_stopped(reason):
    message = {"role": "assistant", "content": [{"text": "Sorry, I cannot answer that."}]}
    return Reply(body={"output": {"message": message}, "stopReason": reason})


# The ways in which servers refuse a prompt for its content, by provider. Use one as a reply.
CONTENT_REFUSALS = {
    "openai": {
        "moderation": Reply(
            403,
            {"error": {"code": 403, "message": "Not allowed", "metadata": {"flagged_input": "some words"}}},
        ),
        "filtered prompt": Reply(400, {"error": {"code": "content_filter", "message": "Change the prompt"}}),
        "no message": _stopped("content_filter: PROHIBITED_CONTENT"),
        "filtered reply": _stopped("content_filter", message={"content": "Yes, and"}),
        "refusal as the reason": _stopped("refusal", message={"content": "Yes, and"}),
        "refusal in the message": _stopped("stop", message={"content": None, "refusal": "I cannot help."}),
    },
    "bedrock": {
        "guardrail": _converse_stopped("guardrail_intervened"),
        "filtered reply": _converse_stopped("content_filtered"),
    },
}
REVOKED_KEY = refusal(403, "This key has been revoked")


def refusing_a_temperature(reply):
    """Plays a model that gives `reply` only when the request names no temperature."""
    refused = refusal(400, "Unsupported value: 'temperature' does not support 0 with this model")
    return lambda call: reply if call.temperature is None else refused


def _chat_completion(_call, text, cut):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "length" if cut else "stop"}
    return {"choices": [choice], "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}}


def _converse_reply(call, text, cut):
    block, stop = {"text": text}, "max_tokens" if cut else "end_turn"
    if "toolConfig" in call.body and not cut and text.startswith("{") and text.endswith("}"):
        name = call.body["toolConfig"]["toolChoice"]["tool"]["name"]
        block, stop = {"toolUse": {"toolUseId": "1", "name": name, "input": json.loads(text)}}, "tool_use"
    usage = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS}
    return {
        "output": {"message": {"role": "assistant", "content": [block]}},
        "stopReason": stop,
        "usage": usage,
    }
