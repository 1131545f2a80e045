"""`ivy-heartbeat watch evaluate`."""

from collections.abc import Iterator

import click

from ivy_heartbeat.app.cli.common import Invocation, ivy_command, marked
from ivy_heartbeat.app.operations.settings import saved_situation
from ivy_heartbeat.llm.budget import NO_MODEL
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.watches.evaluation import HALVES, JudgedItem, judge_items, labelled_items, score


@ivy_command("evaluate", "watch evaluate", "watch evaluate --half held-out --json > score.json")
@click.option("--half", type=click.Choice(list(HALVES)), help="Only this half. `held-out` was not tuned on.")
def evaluate_command(invocation: Invocation, half: str | None) -> None:
    """Score the checklist's model on the yes-or-no questions that watches ask.

    It judges each bundled item as a watch would, outside the daily limits, and stores and sends nothing.
    """
    runtime = invocation.open(create=False).runtime
    model = saved_situation(runtime).model
    if model is None:
        raise InvalidInput(NO_MODEL)
    halves = [half] if half else list(HALVES)
    judged = []
    for each in judge_items([item for name in halves for item in labelled_items(name)], model, runtime.host):
        judged.append(each)
        status = None if each.outcome == "unsure" else "ok" if each.is_right else "error"
        text = f"{each.labelled.content.title}: {each.outcome} ({each.why})"
        click.echo(marked(status, text), err=invocation.json)

    scores = {name: score([each for each in judged if each.labelled.half == name]) for name in halves}
    lines = [f"\n{model.name} on {len(judged)} model-labelled items"]
    lines += [line for name, figures in scores.items() for line in _score_lines(name, figures)]
    reply = {"ok": True, "model": model.name, **score(judged), "halves": scores}
    invocation.show(reply | {"items": [_json(each) for each in judged]}, lines)


def _score_lines(half: str, figures: dict[str, int]) -> Iterator[str]:
    count, true_items = figures["count"], figures["trueItems"]
    yield f"{half}: {figures['right']} of {count} right, {figures['invalid']} neither yes nor no"
    for what, part, whole in (
        ("true items that end as no", figures["trueAsNo"], true_items),
        ("other items that end as yes", figures["falseFindings"], count - true_items),
        ("all items that end as unsure", figures["unsure"], count),
    ):
        yield f"  {what}: {part} of {whole} ({part / whole:.1%})"


def _json(judged: JudgedItem) -> JsonObject:
    labelled = judged.labelled
    return {
        "question": " ".join(labelled.config.ask),
        "source": labelled.config.source,
        "title": labelled.content.title,
        "half": labelled.half,
        "answer": labelled.answer,
        "verdict": judged.verdict,
        "outcome": judged.outcome,
        "why": judged.why,
    }
