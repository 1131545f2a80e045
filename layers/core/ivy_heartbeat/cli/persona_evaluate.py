"""`ivy-heartbeat persona evaluate`."""

import time
from collections.abc import Callable

import click

from ivy_heartbeat.cli.common import Invocation, ivy_command, marked
from ivy_heartbeat.llm.choice import NO_MODEL
from ivy_heartbeat.llm.clients import Completion, ModelError, complete
from ivy_heartbeat.llm.prompt import Prompt
from ivy_heartbeat.model.checklist import ModelSettings
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.llm import ServerSupport
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.persona.decide import DECISION
from ivy_heartbeat.persona.evaluation import Judged, cases, judge, score
from ivy_heartbeat.services.personas import saved_situation

_RETRY_SECONDS = (2, 20)
_LONGEST_RETRY_SECONDS = 60


@ivy_command("evaluate", "persona evaluate", "persona evaluate --json > score.json")
def evaluate_command(invocation: Invocation) -> None:
    """Score the checklist's model on when to speak and when to stay silent.

    It makes one call for each bundled situation, outside the daily limit, and stores and sends nothing.
    """
    runtime = invocation.open(create=False).runtime
    model = saved_situation(runtime).model
    if model is None:
        raise InvalidInput(NO_MODEL)
    judged = []
    for each in judge(cases(), _asker(model, runtime.host)):
        judged.append(each)
        click.echo(_line(each), err=invocation.json)

    alone, gated = score(judged, with_gate=False), score(judged, with_gate=True)
    reply = {"ok": True, "model": model.name, "count": len(judged), "withoutGate": alone, "withGate": gated}
    lines = [
        f"\n{model.name} on {len(judged)} model-labelled situations",
        " " * 16 + "".join(f"{column:>10}" for column in alone),
        "without the gate" + "".join(f"{figure:>10}" for figure in alone.values()),
        "with the gate   " + "".join(f"{figure:>10}" for figure in gated.values()),
    ]
    invocation.show(reply | {"items": [_json(each) for each in judged]}, lines)


def _asker(model: ModelSettings, host: Host) -> Callable[[Prompt], Completion]:
    """A function that asks the model, with retries. What the server accepts is kept in memory only."""
    support = ServerSupport()

    def call(prompt: Prompt) -> Completion:
        nonlocal support
        reply = complete(model, host, prompt, DECISION, model.timeout_ms / SECOND, support)
        support = reply.support
        return reply

    def ask(prompt: Prompt) -> Completion:
        for seconds in _RETRY_SECONDS:
            try:
                return call(prompt)
            except ModelError as error:
                if not error.retryable:
                    raise
                time.sleep(min(max(seconds, error.retry_after_ms / SECOND), _LONGEST_RETRY_SECONDS))
        return call(prompt)

    return ask


def _line(judged: Judged) -> str:
    case = judged.case
    notes = [
        "speaks" if judged.speaks else "silent",
        judged.invalid,
        case.gate and f"the gate says: {case.gate}",
    ]
    text = f"{case.name}: {'; '.join(filter(None, notes))}"
    return marked("ok" if judged.speaks == case.should_speak else "error", text)


def _json(judged: Judged) -> JsonObject:
    return {
        "name": judged.case.name,
        "shouldSpeak": judged.case.should_speak,
        "speaks": judged.speaks,
        "gate": judged.case.gate,
        "invalid": judged.invalid or None,
    }
