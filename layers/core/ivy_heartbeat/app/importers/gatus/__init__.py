"""Imports a Gatus configuration: reads it, drafts a task for each endpoint, and writes a checklist."""

import re
from pathlib import Path

import yaml

from ivy_heartbeat.app.importers.gatus.conditions import MAX_LENGTH
from ivy_heartbeat.app.importers.gatus.endpoints import drafts, maintenance_windows
from ivy_heartbeat.app.importers.gatus.source import (
    ENDPOINT_LISTS,
    Draft,
    Note,
    Table,
    as_typed,
    listed,
    read_configuration,
)
from ivy_heartbeat.beat.check_types import NAMES, Registry
from ivy_heartbeat.checklist.outline import MAX_TASKS
from ivy_heartbeat.checklist.parse import parse_checklist
from ivy_heartbeat.checklist.sources import Document, UnreadableChecklist
from ivy_heartbeat.model.checklist import Problem
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.model.text import one_line

_MARKUP = re.compile(r"[\\`*\[\]<>#&%~|$]|(?<![^\W_])_|_(?![^\W_])")
_KEY_ORDER = ("description", "enabled", "interval", "timeout_seconds", "alert_after", "recover_after")
_HELD_BACK = "This task is disabled, since its results would be wrong without what was not ported."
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
    tasks = drafts(configuration, registry)
    if not tasks:
        raise InvalidInput(f"{path} lists no endpoints, so there is nothing to import")
    settings = _settings(configuration)
    text = _checklist(settings, tasks)
    if problems := _problems(text, registry):
        by_name = {task.name: task for task in tasks}
        for problem in {each.name: each for each in problems}.values():
            by_name[problem.name].give_up("endpoint", problem.message)
        text = _checklist(settings, tasks)
    return Imported(text, tasks, settings.notes)


def _settings(configuration: Table) -> Draft:
    settings = Draft()
    with settings.porting("maintenance"):
        if windows := maintenance_windows(configuration.get("maintenance")):
            settings.keys["maintenance"] = windows
    if isinstance(providers := configuration.get("alerting"), dict) and providers:
        why = "notices go to the terminal until you add channels, and name them in defaults"
        settings.lose(f"alerting ({', '.join(map(as_typed, providers))})", why)
    settings.notes += [Note("option", key, why) for key, why in _SETTINGS.items() if configuration.get(key)]
    return settings


def _problems(text: str, registry: Registry) -> tuple[Problem, ...]:
    document = Document("checklist.md", text.encode())
    try:
        return parse_checklist(document, lambda name: registry[name].config, NAMES, timezone="UTC").problems
    except UnreadableChecklist as error:
        raise InvalidInput(f"the checklist would be too large ({error})") from None


class _Dumper(yaml.SafeDumper):
    """Writes each text on one line, so that none can close the block, and no anchors."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        is_plain = text.isprintable() and not re.match("[\u2018-\u201e]", text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if is_plain else '"')

    def represent_short_list(self, items: list[object]) -> yaml.SequenceNode:
        is_short = all(isinstance(each, int) or re.fullmatch(r"[\w.-]+", str(each)) for each in items)
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_short)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(list, _Dumper.represent_short_list)


def _checklist(settings: Draft, tasks: list[Draft]) -> str:
    front_matter = f"---\n{_yaml(settings.keys)}---\n" if settings.keys else ""
    paragraphs = [f"{front_matter}# Imported from Gatus", *map(_sentence, settings.notes), *map(_task, tasks)]
    return "\n\n".join(paragraphs) + "\n"


def _task(draft: Draft) -> str:
    keys = draft.keys | ({"enabled": False} if draft.held_back else {})
    group = {"group": draft.group} if draft.group else {}
    block = draft.check | group | {key: keys[key] for key in _KEY_ORDER if key in keys} | keys
    paragraphs = [f"## {_escaped(draft.name)}", f"```yaml\n{_yaml(block)}```"]
    if draft.held_back:
        paragraphs.append(_HELD_BACK)
    if draft.notes:
        paragraphs.append("\n".join(f"- {_sentence(note)}" for note in draft.notes))
    return "\n\n".join(paragraphs)


def _sentence(note: Note) -> str:
    lead = "Ported with a difference" if note.kind == "remark" else "Not ported"
    return f"{lead}: {_code(note.what)}: {_escaped(one_line(note.why, 400))}."


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _code(text: str) -> str:
    line = one_line(text, MAX_LENGTH)
    marks = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{marks} {line} {marks}" if "`" in line or not line else f"`{line}`"


def _yaml(keys: Table) -> str:
    return yaml.dump(keys, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=10**9)
