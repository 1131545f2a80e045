"""Imports a Gatus configuration: reads it, drafts the tasks, writes the checklist and validates that."""

from functools import partial
from pathlib import Path

from ivy_heartbeat.checklist.outline import MAX_TASKS
from ivy_heartbeat.checklist.parse import parse_checklist
from ivy_heartbeat.checklist.problems import ParseError
from ivy_heartbeat.checklist.sources import Document, UnreadableChecklist
from ivy_heartbeat.checklist.task_config import read_config
from ivy_heartbeat.checklist.tree import Located, Value
from ivy_heartbeat.checks.http.expectations import BODY_KEYS
from ivy_heartbeat.checks.registry import NAMES, Registry
from ivy_heartbeat.gatus.draft import Draft, Note
from ivy_heartbeat.gatus.endpoints import drafts
from ivy_heartbeat.gatus.markdown import checklist_text
from ivy_heartbeat.gatus.source import ENDPOINT_LISTS, Table, Unportable, as_typed, listed, read_configuration
from ivy_heartbeat.gatus.timing import maintenance_windows
from ivy_heartbeat.model.checklist import Problem
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.structs import Frozen

# What changes how Gatus checks or alerts. Its other settings are about its own page and storage.
_SETTINGS = {
    "connectivity": "add a tcp task for its target, and name that under depends_on in defaults",
    "remote": "import each of those instances' own configurations",
    "tunneling": "tasks cannot go through an SSH tunnel",
}


class Imported(Frozen):
    checklist: str
    tasks: list[Draft]
    notes: list[Note]  # on the settings


def import_gatus(path: Path) -> Imported:
    """Gives a checklist that has no problems. Raises `InvalidInput` if the file cannot be read at all."""
    configuration, registry = read_configuration(path), Registry()
    if sum(len(listed(configuration.get(key))) for key in ENDPOINT_LISTS) > MAX_TASKS:
        raise InvalidInput(f"{path} is over the limit of {MAX_TASKS:,} endpoints. Split it")
    tasks = drafts(configuration, partial(_validate, registry))
    if not tasks:
        raise InvalidInput(f"{path} lists no endpoints, so there is nothing to import")
    settings = _settings(configuration)
    write = partial(checklist_text, settings.keys, settings.notes, tasks)
    text = write()
    if problems := _problems(text, registry):
        by_name = {task.name: task for task in tasks}
        for problem in {each.name: each for each in problems}.values():
            by_name[problem.name].give_up("endpoint", problem.message)
        text = write()
    return Imported(text, tasks, settings.notes)


def _settings(configuration: Table) -> Draft:
    settings = Draft()
    with settings.porting("maintenance"):
        if windows := maintenance_windows(configuration.get("maintenance")):
            settings.keys["maintenance"] = windows
    if isinstance(providers := configuration.get("alerting"), dict) and providers:
        why = "notices go to the terminal until you add channels, and name them in defaults"
        settings.notes.append(Note("option", f"alerting ({', '.join(map(as_typed, providers))})", why))
    settings.notes += [Note("option", key, why) for key, why in _SETTINGS.items() if configuration.get(key)]
    return settings


def _validate(registry: Registry, check: Table) -> None:
    config = {key: Located(0, _as_tree(value)) for key, value in check.items() if key != "type"}
    try:
        read_config(registry[check["type"]].config, config, 0)
    except ParseError as error:
        raise Unportable(str(error)) from None
    if str(check.get("method")).upper() == "HEAD" and check.keys() & set(BODY_KEYS):
        raise Unportable("a HEAD request gets no body to look at")


def _as_tree(value: object) -> Value:
    if isinstance(value, dict):
        return {key: Located(0, _as_tree(each)) for key, each in value.items()}
    return [_as_tree(each) for each in value] if isinstance(value, list) else str(value)


def _problems(text: str, registry: Registry) -> tuple[Problem, ...]:
    document = Document("checklist.md", text.encode())
    try:
        return parse_checklist(document, lambda name: registry[name].config, NAMES, timezone="UTC").problems
    except UnreadableChecklist as error:
        raise InvalidInput(f"the checklist would be too large ({error})") from None
