"""Writes the drafts as a Markdown checklist. Whatever comes from the Gatus file stays text in it."""

import re
from collections.abc import Iterable

import yaml

from ivy_heartbeat.gatus.conditions import MAX_LENGTH
from ivy_heartbeat.gatus.draft import Draft, Note
from ivy_heartbeat.gatus.source import Table
from ivy_heartbeat.model.text import one_line

_MARKUP = re.compile(r"[\\`*\[\]<>#&%~|$]|(?<![^\W_])_|_(?![^\W_])")
_KEY_ORDER = ("description", "enabled", "interval", "timeout_seconds", "alert_after", "recover_after")
_HELD_BACK = "This task is disabled, since its results would be wrong without what was not ported."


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


def checklist_text(settings: Table, notes: Iterable[Note], drafts: Iterable[Draft]) -> str:
    front_matter = f"---\n{_yaml(settings)}---\n" if settings else ""
    paragraphs = [f"{front_matter}# Imported from Gatus", *map(_sentence, notes), *map(_task, drafts)]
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
