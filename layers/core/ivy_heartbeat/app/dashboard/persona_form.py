"""Turns a persona into the fields of its profile form, and the posted form into what to store."""

import textwrap

from ivy_heartbeat.app.dashboard import forms
from ivy_heartbeat.app.dashboard.context import Form, StaleForm, current
from ivy_heartbeat.blackboard.personas import DEFAULT_DELAY, Persona
from ivy_heartbeat.model.clock import format_duration
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.persona.directory import MAX_DELAY

_SINGLE_FIELDS = ("name", "wait", "description")
# The form has one row of these fields for each trait and each topic.
_ROW_KEYS = {"traits": ("name", "description"), "topics": ("id", "name", "description", "exposure_desired")}
_PARTS = (*_SINGLE_FIELDS, *_ROW_KEYS)  # a part is saved whole, or not at all


def blank_form() -> Form:
    return Form({"wait": format_duration(DEFAULT_DELAY)})


def as_form(persona: Persona) -> Form:
    wait = format_duration(persona.heartbeat_delay_ms)
    form = Form({"name": persona.name, "description": persona.description, "wait": wait})
    for group, keys in _ROW_KEYS.items():
        for key in keys:
            form.setlist(f"{group}.{key}", [str(getattr(each, key)) for each in getattr(persona, group)])
    return form


def rows(form: Form, group: str) -> list[dict[str, str]]:
    """The traits or topics in a form, without the rows that were left blank."""
    names = [f"{group}.{key}" for key in _ROW_KEYS[group]]
    every = [dict(zip(names, row, strict=True)) for row in zip(*map(form.getlist, names), strict=False)]
    return [row for row in every if (row[f"{group}.name"] + row[f"{group}.description"]).strip()]


def part_texts(form: Form) -> dict[str, str]:
    """Each part of the form as one text, to compare it with another version and to show both."""
    lists = {group: "\n".join(_row_text(group, row) for row in rows(form, group)) for group in _ROW_KEYS}
    return {name: form.get(name, "") for name in _SINGLE_FIELDS} | lists


def posted_persona() -> JsonObject:
    """All that the posted form holds, as the fields of a `PersonaInput`."""
    return dict(map(_posted_part, _PARTS))


def posted_changes(persona: Persona) -> JsonObject:
    """The parts that the user changed. Raises `StaleForm` if someone else has changed one of them too."""
    form, stored = current.form, as_form(persona)
    if persona.damaged or "was.name" not in form:  # the second is a form that does not say what it showed
        return posted_persona()
    for group in _ROW_KEYS:
        form[group] = part_texts(form)[group]
    try:
        return dict(map(_posted_part, forms.changed_fields(part_texts(stored))))
    except StaleForm as stale:
        # The form comes back with the newer rows of a list that the user has not touched.
        for group in _ROW_KEYS.keys() & stale.updates.keys():
            for key in _ROW_KEYS[group]:
                form.setlist(f"{group}.{key}", stored.getlist(f"{group}.{key}"))
        raise


def _row_text(group: str, row: dict[str, str]) -> str:
    title, description = row[f"{group}.name"], row[f"{group}.description"]
    if group == "topics":
        title += f" (desired {row['topics.exposure_desired']})"
    return f"{title}\n{textwrap.indent(description, '    ')}" if description else title


def _posted_part(name: str) -> tuple[str, object]:
    """A part's key in `PersonaInput`, and its value."""
    if name == "wait":
        return "heartbeat_delay_ms", forms.duration("wait", shortest=1, longest=MAX_DELAY)
    if name in _ROW_KEYS:
        return name, [_posted_row(row) for row in rows(current.form, name)]
    return name, forms.field(name)


def _posted_row(row: dict[str, str]) -> dict[str, str]:
    typed = forms.with_decimal_points({name.partition(".")[2]: text for name, text in row.items()})
    return {key: text for key, text in typed.items() if text.strip() or key == "description"}
