"""`ivy-heartbeat persona evaluate`."""

import click

from ivy_heartbeat.cli.common import Invocation, ivy_command, marked
from ivy_heartbeat.llm.choice import NO_MODEL
from ivy_heartbeat.llm.scoring import retrying_asker
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.persona.decide import DECISION
from ivy_heartbeat.persona.evaluation import Judged, cases, judge, score
from ivy_heartbeat.services.personas import saved_situation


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
    for each in judge(cases(), retrying_asker(model, runtime.host, DECISION)):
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
