"""`ivy-heartbeat watch evaluate`."""

import click

from ivy_heartbeat.app.cli.common import Invocation, ivy_command, marked
from ivy_heartbeat.app.operations.settings import saved_situation
from ivy_heartbeat.llm.budget import NO_MODEL
from ivy_heartbeat.llm.clients import retrying_asker
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.watches.evaluation import HALVES, JudgedItem, judge_items, labelled_items, score

_WORDS = {True: "yes", False: "no", None: "neither"}


@ivy_command("evaluate", "watch evaluate", "watch evaluate --half held-out --json > score.json")
@click.option("--half", type=click.Choice(HALVES), help="Only this half. The prompt was tuned on `tuning`.")
def evaluate_command(invocation: Invocation, half: str | None) -> None:
    """Score the checklist's model on the yes-or-no questions that watches ask.

    It makes one call for each bundled item, outside the daily limits, and stores and sends nothing.
    """
    runtime = invocation.open(create=False).runtime
    model = saved_situation(runtime).model
    if model is None:
        raise InvalidInput(NO_MODEL)
    items = [each for each in labelled_items() if half in (None, each.half)]
    judged = []
    for each in judge_items(items, retrying_asker(model, runtime.host, None)):
        judged.append(each)
        text = f"{each.labelled.question} {each.labelled.item.title}: {_WORDS[each.verdict]}"
        click.echo(marked("ok" if each.is_right else "error", text), err=invocation.json)

    halves = [half] if half else HALVES
    scores = {name: score([each for each in judged if each.labelled.half == name]) for name in halves}
    lines = [f"\n{model.name} on {len(judged)} model-labelled items"]
    lines += [_score_line(name, figures) for name, figures in scores.items()]
    reply = {"ok": True, "model": model.name, **score(judged), "halves": scores}
    invocation.show(reply | {"items": [_json(each) for each in judged]}, lines)


def _score_line(half: str, figures: dict[str, int]) -> str:
    right, count = figures["right"], figures["count"]
    return (
        f"{half}: {right} of {count} right ({right / count:.0%}), "
        f"missed {figures['missed']} of {figures['trueItems']} true items, "
        f"{figures['falseFindings']} false findings, {figures['invalid']} neither yes nor no"
    )


def _json(judged: JudgedItem) -> JsonObject:
    labelled = judged.labelled
    return {
        "question": labelled.question,
        "source": labelled.item.source,
        "title": labelled.item.title,
        "half": labelled.half,
        "answer": labelled.answer,
        "verdict": judged.verdict,
    }
