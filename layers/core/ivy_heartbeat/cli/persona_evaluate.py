"""`ivy-heartbeat persona evaluate`."""

import sys
from pathlib import Path

import click

from ivy_heartbeat.cli.common import Invocation, ivy_command, marked
from ivy_heartbeat.llm.choice import NO_MODEL
from ivy_heartbeat.llm.scoring import retrying_asker
from ivy_heartbeat.model.checklist import ModelSettings
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.persona.decide import DECISION
from ivy_heartbeat.persona.evaluation import Ask, Trial, decide, score, take_notes
from ivy_heartbeat.persona.evaluation_cases import BUNDLED, read_cases
from ivy_heartbeat.persona.learning.prompt import NOTES
from ivy_heartbeat.persona.notes import note_summary
from ivy_heartbeat.services.personas import saved_situation


@ivy_command("evaluate", "persona evaluate", "persona evaluate --cases mine.yaml --gate-only --json")
@click.option(
    "--cases", type=click.Path(path_type=Path), default=BUNDLED, help="A file of your own situations."
)
@click.option("--gate-only", is_flag=True, help="Score only with the gate, which takes fewer calls.")
def evaluate_command(invocation: Invocation, cases: Path, gate_only: bool) -> None:
    """Score the checklist's model on when to speak and when to stay silent.

    It makes a call for each message of the human's and one for each situation, outside the daily limit.
    It stores and sends nothing.
    """
    chosen, runtime = read_cases(cases), invocation.open(create=False).runtime
    model = saved_situation(runtime).model
    if model is None:
        raise InvalidInput(NO_MODEL)
    ask = _asker(model, runtime.host)
    with click.progressbar(
        take_notes(chosen, model, ask), len(chosen), "Taking notes", file=sys.stderr
    ) as noted:
        trials = list(noted)
    for trial in trials:
        if trial.needs_decision or not gate_only:
            decide(trial, ask)
        click.echo(_line(trial), err=invocation.json)

    alone, gated = None if gate_only else score(trials, with_gate=False), score(trials, with_gate=True)
    reply = {"ok": True, "model": model.name, "count": len(trials), "withoutGate": alone, "withGate": gated}
    lines = [
        f"\n{model.name} on {len(trials)} {'model-labelled ' if cases == BUNDLED else ''}situations",
        " " * 16 + "".join(f"{column:>10}" for column in gated),
    ]
    for title, figures in (("without the gate", alone), ("with the gate", gated)):
        if figures:
            lines.append(f"{title:16}" + "".join(f"{figure:>10}" for figure in figures.values()))
    invocation.show(reply | {"items": [_json(trial) for trial in trials]}, lines)


def _asker(model: ModelSettings, host: Host) -> Ask:
    askers = {schema.name: retrying_asker(model, host, schema) for schema in (NOTES, DECISION)}
    return lambda prompt, schema: askers[schema.name](prompt)


def _line(trial: Trial) -> str:
    remarks = [
        "speaks" if trial.speaks_with_gate else "silent",
        "a reminder is due" if trial.has_reminder else trial.gate and f"the gate says: {trial.gate}",
        trial.withheld and f"withheld, since {trial.withheld}",
        *trial.reading.invalid,
        *trial.deciding.invalid,
    ]
    text = one_line(f"{trial.case.name}: {'; '.join(filter(None, remarks))}")
    return marked("ok" if trial.speaks_with_gate == trial.case.should_speak else "error", text)


def _json(trial: Trial) -> JsonObject:
    return {
        "name": trial.case.name,
        "shouldSpeak": trial.case.should_speak,
        "speaks": trial.speaks,
        "speaksWithGate": trial.speaks_with_gate,
        "gate": trial.gate,
        "notes": [note_summary(note, "UTC") for note in trial.records.notes],
        "invalid": "; ".join(trial.deciding.invalid + trial.reading.invalid) or None,
    }
