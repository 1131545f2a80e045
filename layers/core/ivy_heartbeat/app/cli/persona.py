"""`ivy-heartbeat persona`."""

import contextlib
import sys
from itertools import takewhile
from pathlib import Path

import click

from ivy_heartbeat.app.cli.common import Invocation, ivy_command, marked, warn, with_common_options
from ivy_heartbeat.app.operations.settings import saved_situation
from ivy_heartbeat.beat.reconcile import reconcile
from ivy_heartbeat.beat.runtime import Budget, Runtime
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.personas import ChatMessage, Persona
from ivy_heartbeat.checklist.sources import UnreadableChecklist
from ivy_heartbeat.llm.budget import NO_MODEL
from ivy_heartbeat.llm.clients import retrying_asker
from ivy_heartbeat.model.checklist import ModelSettings
from ivy_heartbeat.model.clock import iso
from ivy_heartbeat.model.errors import InvalidInput, IvyError, NotFound, Refused
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.record import JsonObject, as_dict
from ivy_heartbeat.model.text import counted, one_line
from ivy_heartbeat.persona.answers import answer_state, how_to_ask_again
from ivy_heartbeat.persona.conversation import add_message, ask_again, list_messages, message_json
from ivy_heartbeat.persona.directory import (
    MessageInput,
    forget_note,
    list_notes,
    note_json,
    note_summary,
    personas,
)
from ivy_heartbeat.persona.evaluation import BUNDLED, Ask, Trial, decide, read_cases, score, take_notes
from ivy_heartbeat.persona.gate import is_named
from ivy_heartbeat.persona.importing import import_file
from ivy_heartbeat.persona.learning.prompt import NOTES
from ivy_heartbeat.persona.preview import gate_verdict, preview, with_warning
from ivy_heartbeat.persona.steps import DECISION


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


_NONE_YET = "No personas. Add some with `ivy-heartbeat persona import FILE`"


@ivy_command("list", "persona list")
def list_command(invocation: Invocation) -> None:
    """List the personas, whether each may speak now, and today's use of the model."""
    runtime = invocation.open(create=False).runtime
    board, situation, directory = runtime.board, saved_situation(runtime), personas(runtime.board)
    items, lines = [], []
    for persona in reversed(directory.roster.all()):
        allowed, reason = gate_verdict(board, situation, persona)
        items.append(directory.json(persona) | {"allowed": allowed, "reason": reason})
        lines.append(f"{persona.id}  {persona.name}: {reason}")
        if persona.model_failure not in reason:
            lines.append(f"    The model last failed: {persona.model_failure}")
    lines = lines or [_NONE_YET]
    if situation.model and (today := situation.usage):
        tokens = f"{today.input_tokens:,} tokens in, {today.output_tokens:,} out"
        lines.append(f"\nToday: {today.calls} of {situation.model.daily_call_limit} model calls, {tokens}")
    invocation.show_list(items, lines)


@ivy_command("import", "persona import examples/personas.yaml")
@click.argument("file", type=click.Path(path_type=Path))
def import_command(invocation: Invocation, file: Path) -> None:
    """Add or update the personas, topics and people in a YAML file."""
    runtime = invocation.open().runtime
    imported = import_file(runtime.board, file)
    parts = [
        counted(imported.personas, "persona"),
        counted(imported.topics, "topic"),
        "1 person" if imported.people == 1 else f"{imported.people} people",
        *[counted(imported.messages, "message")] * bool(imported.messages),
    ]
    reply = with_warning({"ok": True, **as_dict(imported)}, saved_situation(runtime).warning())
    _show(invocation, reply, [f"Imported {', '.join(parts)}"])


@ivy_command("preview", "persona preview Ivy")
@click.argument("name", required=False)
def preview_command(invocation: Invocation, name: str | None) -> None:
    """Show whether a persona may speak, and the prompt it would get. Calls no model."""
    runtime = invocation.open(create=False).runtime
    persona = _persona(runtime.board, name)
    reply = preview(runtime.board, saved_situation(runtime), persona.id)
    lines = [f"{persona.name}: {reply['reason']}"]
    lines += [f"\n--- {role} ---\n{text}" for role, text in reply["prompt"].items()]
    _show(invocation, {"ok": True, **reply}, lines)


@ivy_command("say", 'persona say Ivy "The interview is on Monday"', 'persona say Ivy "Any ideas?" --reply')
@click.argument("name")
@click.argument("words", nargs=-1, required=True)
@click.option("--reply", is_flag=True, help="Ask the model for the persona's answer, and wait for it.")
def say_command(invocation: Invocation, name: str, words: tuple[str, ...], reply: bool) -> None:
    """Write to a persona. That starts its wait afresh, and cancels a check that is under way."""
    local = invocation.open()
    runtime, board = local.runtime, local.runtime.board
    persona = _persona(board, name)
    given = MessageInput.read({"role": "human", "content": " ".join(words), "reply": reply})
    _load_checklist(runtime)
    message, warning = add_message(board, runtime.host, runtime.message_queue, persona.id, given)
    local.message_queue.drain()
    timezone = board.checklist.get().settings.timezone
    notes = [note for note in reversed(list_notes(board, persona.id)) if note.message_id == message.id]
    shown: JsonObject = {"ok": True, "message": message_json(message)}
    if notes:
        shown["notes"] = [note_json(note, timezone) for note in notes]
    noted = [
        f"Noted ({note.id}): {note_summary(note, timezone)}" for note in notes if note.kind != "reminder"
    ]
    if message.id in (persona := board.personas.get(persona.id)).unread:
        cause = persona.model_failure and f": {persona.model_failure}"
        noted.append(f"Plain requests hold at once. The model reads the rest later{cause}")
    if reply:
        _show_answer(invocation, board, persona, shown, noted)
        return
    said = [
        f"{persona.name}: {each.content}" for each in _since_the_human(board, persona) if each.is_confirmation
    ]
    _show(invocation, with_warning(shown, warning), [f"Sent to {persona.name}", *noted, *said])


@ivy_command("retry", "persona retry Ivy")
@click.argument("name", required=False)
def retry_command(invocation: Invocation, name: str | None) -> None:
    """Ask again for the answer to your last message, and wait for it."""
    local = invocation.open()
    runtime, board = local.runtime, local.runtime.board
    persona = _persona(board, name)
    _load_checklist(runtime)
    ask_again(board, runtime.host, runtime.message_queue, persona.id)
    local.message_queue.drain()
    _show_answer(invocation, board, persona, {"ok": True}, [])


@ivy_command("notes", "persona notes", "persona notes Ivy --json")
@click.argument("name", required=False)
def notes_command(invocation: Invocation, name: str | None) -> None:
    """List what a persona, or each one, has learned from your messages."""
    runtime = invocation.open(create=False).runtime
    board, timezone = runtime.board, saved_situation(runtime).settings.timezone
    items, lines = [], []
    for persona in [_persona(board, name)] if name else board.personas.all():
        for note in list_notes(board, persona.id):
            items.append(note_json(note, timezone))
            lines += [f"{note.id}  {persona.name}: {note_summary(note, timezone)}", f'{"":10}"{note.quote}"']
    invocation.show_list(items, lines or ["No notes. A persona takes them if its task has `learn: true`"])


@ivy_command("forget", "persona forget 3f9c21ab")
@click.argument("id")
def forget_command(invocation: Invocation, id: str) -> None:
    """Remove a note, with the reminder, topic or person that was stored for it."""
    runtime = invocation.open(create=False).runtime
    note, timezone = forget_note(runtime.board, id, actor="cli"), saved_situation(runtime).settings.timezone
    invocation.show(
        {"ok": True, "note": note_json(note, timezone)}, [f"Forgotten: {note_summary(note, timezone)}"]
    )


@ivy_command("messages", "persona messages Ivy", "persona messages Ivy --limit 100 --json")
@click.argument("name", required=False)
@click.option("--limit", default=20, show_default=True, type=click.IntRange(1, 100_000))
def messages_command(invocation: Invocation, name: str | None, limit: int) -> None:
    """Show the latest messages of a conversation."""
    board = invocation.open(create=False).runtime.board
    persona = _persona(board, name)
    messages = list_messages(board, persona.id, limit).items
    lines = [
        f"{iso(each.timestamp)}  {'You' if each.role == 'human' else persona.name}: "
        + each.content.replace("\n", "\n    ")
        for each in reversed(messages)
    ]
    invocation.show_list([message_json(message) for message in messages], lines or ["No messages yet"])


def _persona(board: Blackboard, name: str | None) -> Persona:
    """Finds a persona by id or name. If none is given and there is only one, gives that."""
    stored = personas(board).roster.all()
    found = [each for each in stored if each.id == name] or [
        each for each in stored if name is None or is_named(each, name)
    ]
    if len(found) > 1:
        choices = ", ".join(f"{each.id} ({each.name})" for each in found[:10])
        raise InvalidInput(f"say which persona you mean: {choices}")
    if not found:
        known = ", ".join(each.name for each in stored[:10])
        raise NotFound(f"there is no persona named {name!r}. Choose from {known}" if stored else _NONE_YET)
    return found[0]


def _load_checklist(runtime: Runtime) -> None:
    """Stores the checklist as it is saved, since the worker reads it from the blackboard."""
    with contextlib.suppress(UnreadableChecklist, Refused):
        reconcile(runtime, Budget())


def _since_the_human(board: Blackboard, persona: Persona) -> list[ChatMessage]:
    """What the persona has written since the human's last message, oldest first."""
    recent = list_messages(board, persona.id, 10).items
    return list(takewhile(lambda message: message.role == "persona", recent))[::-1]


def _show_answer(
    invocation: Invocation, board: Blackboard, persona: Persona, shown: JsonObject, lines: list[str]
) -> None:
    """Shows the persona's answer, or raises an error that says why there is none."""
    state, said = answer_state(board, board.personas.get(persona.id)), _since_the_human(board, persona)
    lines = [*lines, *(f"{persona.name}: {each.content}" for each in said)]
    if state is None and said:
        invocation.show(shown | {"reply": message_json(said[-1])}, lines)
        return
    if state and state.state == "failed":
        why = f"gets no answer: {state.cause.rstrip('.')}. {how_to_ask_again(persona)}"
    else:
        why = f"its answer waits for a later tick: {(state and state.cause) or 'the persona is busy'}"
    raise IvyError("\n".join([f"The message is stored, but {why}", *lines]))


def _show(invocation: Invocation, reply: JsonObject, lines: list[str]) -> None:
    invocation.show(reply, lines)
    if "warning" in reply:
        warn(f"\n{reply['warning']}")


command = with_common_options(
    click.Group(
        "persona",
        [
            list_command,
            import_command,
            preview_command,
            say_command,
            retry_command,
            messages_command,
            notes_command,
            forget_command,
            evaluate_command,
        ],
        help="Manage the personas that reach out, and talk to them.",
    )
)
