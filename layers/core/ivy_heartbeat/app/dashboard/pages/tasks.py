"""The list of tasks, each task's page, and the forms that change a task."""

from typing import Any, Literal, get_args, get_origin

from flask import Blueprint, request
from werkzeug.wrappers import Response

from ivy_heartbeat.app.dashboard import forms
from ivy_heartbeat.app.dashboard.context import (
    ACTOR,
    arg,
    current,
    cursor,
    page_number,
    redirect_back,
    split_target,
)
from ivy_heartbeat.app.dashboard.forms import with_decimal_point
from ivy_heartbeat.app.dashboard.pages.history import event_log
from ivy_heartbeat.app.dashboard.pages.public import day_bars
from ivy_heartbeat.app.dashboard.rendering import (
    as_text,
    details_in_words,
    digest,
    numbered,
    phases,
    render_page,
    runbook_html,
    summarize,
)
from ivy_heartbeat.app.operations.access import status_and_message
from ivy_heartbeat.app.operations.notices import list_mutes, mutes_covering
from ivy_heartbeat.app.operations.status import heartbeat_status, latest_briefing, tick_status
from ivy_heartbeat.app.operations.task_edits import (
    beat_now,
    config_model,
    edit_task,
    editable_keys,
    reset_task,
    run_now,
)
from ivy_heartbeat.app.operations.tasks import IN_TROUBLE, results
from ivy_heartbeat.app.operations.watches import watch_status
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.history import Uptime, latest_incidents, uptime_by_day
from ivy_heartbeat.blackboard.tasks import Rank, RankedName
from ivy_heartbeat.model.clock import HOUR, format_duration
from ivy_heartbeat.model.errors import Refused
from ivy_heartbeat.model.record import Frozen, JsonObject
from ivy_heartbeat.model.result import Status
from ivy_heartbeat.model.task import MAX_INTERVAL, MIN_INTERVAL, Task
from ivy_heartbeat.model.text import holds_every_word, one_line
from ivy_heartbeat.system.secrets import masked_config

Kind = Literal["line", "text", "list", "choice", "number"]

_PROSE_KEYS = ("ask", "prompt")


class ConfigField(Frozen, kw_only=True):
    key: str
    kind: Kind
    text: str
    default: Any  # what an empty field stands for
    listed: str | None  # the checklist's value, if the field overrides it

    @property
    def default_text(self) -> str:
        return _text(self.default)


class ConfigForm(Frozen):
    interval: str  # empty for a task that runs by `cron` or `at`
    reset_effects: str
    overrides_digest: str  # Reset sends it back, to show that it removes only what the page had
    values: JsonObject  # the whole config, with secrets masked
    fields: list[ConfigField]  # the keys that may be edited
    problem: str = ""  # why the config cannot be shown

    @property
    def texts(self) -> dict[str, str]:
        """The stored text of each field, by the field's name."""
        return {"interval": self.interval} | {f"config.{field.key}": field.text for field in self.fields}


def config_form(runtime: Runtime, task: Task) -> ConfigForm:
    """If the task's check type is missing or broken, the form is empty and says why. The page still opens."""
    interval = format_duration(task.schedule.interval_ms) if task.schedule.has_interval else ""
    version = digest(repr(task.state.overrides))
    try:
        model, keys = config_model(runtime, task), editable_keys(runtime, task)
        defaults = model.model_construct().model_dump(mode="json", include=set(keys), warnings=False)
        shown, listed = masked_config(model, task.config), masked_config(model, task.definition.config)
    except Exception as error:
        _, problem = status_and_message(error, f"showing the task {task.name!r}")
        return ConfigForm(interval, _reset_effects(task, {}), version, {}, [], problem)
    fields = [
        ConfigField(
            key=key,
            kind="text" if key in _PROSE_KEYS else _kind(field.annotation, shown.get(key, defaults.get(key))),
            text=_text(shown.get(key)),
            default=defaults.get(key, ""),
            listed=_text(listed.get(key, defaults.get(key))) if key in task.state.overrides.config else None,
        )
        for key, field in model.model_fields.items()
        if key in keys
    ]
    return ConfigForm(interval, _reset_effects(task, shown), version, shown, fields)


def _reset_effects(task: Task, shown: JsonObject) -> str:
    """Says what going back to the checklist would change. `shown` is the config with its secrets masked."""
    overrides, definition = task.state.overrides, task.definition
    effects = []
    if overrides.enabled is not None:
        effects.append(f"the task is {'enabled' if definition.enabled else 'disabled'}")
    if overrides.interval_ms is not None:
        effects.append(f"the schedule goes back to {definition.schedule} from {task.schedule}")
    for key in overrides.config:
        present = one_line(_text(shown.get(key)), 60)
        effects.append(
            f"{key} goes back to the checklist’s value" + (f" from “{present}”" if present else "")
        )
    return "; ".join(effects)


def changed_config(form: ConfigForm, changes: dict[str, str]) -> JsonObject:
    """Turns the text of the changed fields into config values."""
    if form.problem and any(name.startswith("config.") for name in changes):
        raise Refused(form.problem)
    changed: JsonObject = {}
    for field in form.fields:
        typed = changes.get(f"config.{field.key}")
        if typed is None:
            continue
        if not typed.strip():
            changed[field.key] = field.default
        elif field.kind == "list":
            changed[field.key] = [line.strip() for line in typed.splitlines() if line.strip()]
        else:
            changed[field.key] = with_decimal_point(typed) if field.kind == "number" else typed
    return changed


def _kind(annotation: object, value: object) -> Kind:
    if annotation is bool:
        return "choice"
    parts = (annotation, *get_args(annotation))
    is_list = any(get_origin(each) is list for each in parts)
    if isinstance(value, list) or (is_list and str not in get_args(annotation)):
        return "list"
    if any(each in (int, float) for part in parts for each in (part, *get_args(part))):
        return "number"
    is_prose = isinstance(value, str) and ("\n" in value or len(value) > 60)
    return "text" if is_prose else "line"


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else as_text(value)


TASKS_PER_PAGE = 20

_RANKS_SHOWN = {"trouble": IN_TROUBLE, "fine": (Rank.NEW, Rank.FINE), "disabled": (Rank.DISABLED,)}
_TYPES_SHOWN = {"watches": ("watch",), "timed": ("reminder", "briefing")}

blueprint = Blueprint("tasks", __name__)


@blueprint.get("/security")
def tasks_or_events() -> Response:
    return event_log() if arg("tab") == "events" else _task_list()


@blueprint.post("/beat")
def beat() -> Response:
    beat_now(current.runtime)
    return redirect_back("A beat is queued. It runs the tasks that are due.")


def _task_list() -> Response:
    status = heartbeat_status(current.board)
    matching = [each.name for each in _filtered(current.outline.in_order(status.ranked))]
    number, edit = page_number(), arg("edit")
    if edit:  # the list may have changed since the link was made
        positions = (index for index, name in enumerate(matching) if digest(name) == edit)
        number = next((index // TASKS_PER_PAGE + 1 for index in positions), number)
    page = numbered(matching, number, TASKS_PER_PAGE)
    tasks = current.board.tasks.get_many(page.items)
    edited = next((task for task in tasks if digest(task.name) == edit), None)
    mutes = list_mutes(current.board)
    expected = set(current.outline.survey(current.board, status.ranked, current.now).named("maintenance"))
    return render_page(
        "tasks.html",
        status=status,
        in_trouble=sum(each.rank in IN_TROUBLE and each.name not in expected for each in status.ranked),
        in_maintenance=len(expected),
        groups=current.outline.groups,
        page=page,
        tasks=tasks,
        mutes_of=lambda task: mutes_covering(mutes, [task.definition]),
        edited=edited,
        config=config_form(current.runtime, edited) if edited else None,
    )


def _filtered(ranked: list[RankedName]) -> list[RankedName]:
    """Applies the filters. `keep` names the rows that the user has acted on, which stay in any status."""
    search, group, show = arg("q"), arg("group"), arg("show")
    ranks, types, kept = _RANKS_SHOWN.get(show), _TYPES_SHOWN.get(show), arg("keep").split("-")
    outline = current.outline
    return [
        each
        for each in ranked
        if holds_every_word(search, each.name)
        and (not group or outline.of(each.name).in_group(group))
        and (not types or outline.of(each.name).type in types)
        and (not ranks or each.rank in ranks or digest(each.name) in kept)
    ]


RESULTS_PLOTTED = 300
RESULTS_PER_PAGE = 15
INCIDENTS_SHOWN = 5
LOOKS_PER_PAGE = 5  # each has up to 50 findings
RELATIVES_SHOWN = 10

_STATUSES: dict[str, Status] = {"alert": "alert", "error": "error"}


@blueprint.get("/task")
def task_page() -> Response:
    """A refresh names the version of the history that it has. While that holds, none of it is read again."""
    board = current.board
    task = board.tasks.get(arg("name"))
    undelivered = current.deliveries.of_task(task)
    version = digest(f"{task.state.revision} {current.now // HOUR} {undelivered}")
    has_history = request.headers.get("X-Refresh") == version
    return render_page(
        "task.html",
        task=task,
        status=tick_status(board),
        parents=board.tasks.get_many(task.definition.depends_on[:RELATIVES_SHOWN]),
        relatives_shown=RELATIVES_SHOWN,
        undelivered=undelivered,
        runbook=runbook_html(task.definition.notes) if task.definition.notes else "",
        ping_address=f"{current.checklist.settings.url or request.root_url.rstrip('/')}/api/v1/ping",
        config=config_form(current.runtime, task),
        mutes=list_mutes(board, [task.definition]),
        version=version,
        past=None if has_history else _history(task),
    )


def _history(task: Task) -> dict[str, object]:
    board = current.board
    latest = results(board, RESULTS_PLOTTED, None, task=task.name).items
    wanted = _STATUSES.get(arg("status"))
    days = uptime_by_day(board, task, current.checklist.settings.timezone)
    page = results(board, RESULTS_PER_PAGE, cursor(), task=task.name, status=wanted)
    of_its_type, times = _of_its_type(task)
    since = min([*times, *(event.at for event in page.items)], default=current.now)
    return of_its_type | {
        "undelivered": current.deliveries.history(task, since),
        "durations": summarize(latest),
        "phases": phases(latest),
        "details": details_in_words(latest[0].metadata) if latest else [],
        "results": page,
        "uptime": sum(days.values(), Uptime()),
        "days": len(days),
        "bars": day_bars(
            list(days), [day.up_ms for day in days.values()], [day.down_ms for day in days.values()]
        ),
        "incidents": latest_incidents(board, task.state, INCIDENTS_SHOWN),
    }


def _of_its_type(task: Task) -> tuple[dict[str, object], list[int]]:
    """Gives what only this type of task shows, and the times of the messages in it."""
    board = current.board
    if task.definition.type == "watch":
        looks = board.findings.page(LOOKS_PER_PAGE, cursor("before"), task=task.name)
        status = watch_status(board, task, current.checklist.settings.timezone)
        return {"watch": status, "looks": looks}, [look.at for look in looks.items]
    if task.definition.type == "briefing":
        latest = latest_briefing(board, task)
        return {"briefing": latest}, [latest.at] if latest else []
    return {}, []


# The forms that change a task. The task's name goes in the form. In a path, a browser would rewrite a name
# like `..`.


@blueprint.post("/task/edit")
def edit() -> Response:
    before = current.board.tasks.get(forms.field("name"))
    form = config_form(current.runtime, before)
    changes = forms.changed_fields(form.texts)
    interval_ms = None
    if "interval" in changes:
        interval_ms = forms.duration("interval", shortest=MIN_INTERVAL, longest=MAX_INTERVAL)
    config = changed_config(form, changes)
    task = edit_task(current.runtime, before.name, actor=ACTOR, interval_ms=interval_ms, config=config)
    unchanged = task.state.overrides == before.state.overrides
    return _done(task, "is unchanged" if unchanged else "is saved")


@blueprint.post("/task/enable")
def enable() -> Response:
    return _done(edit_task(current.runtime, forms.field("name"), actor=ACTOR, enabled=True), "is enabled")


@blueprint.post("/task/disable")
def disable() -> Response:
    task = edit_task(current.runtime, forms.field("name"), actor=ACTOR, enabled=False)
    return _done(task, "is disabled")


@blueprint.post("/task/reset")
def reset() -> Response:
    """The form sends a digest of the overrides that it showed, so that no newer one is removed unasked."""
    before = current.board.tasks.get(forms.field("name"))
    form = config_form(current.runtime, before)
    effects = form.reset_effects
    if effects and forms.field("effects") not in ("", form.overrides_digest):
        raise Refused("the task was changed elsewhere, so nothing was reset. Read again what Reset will do")
    task = reset_task(current.runtime, before.name, actor=ACTOR)
    return _done(task, f"is reset: {effects}" if effects else "is as the checklist says")


@blueprint.post("/task/run")
def run() -> Response:
    return _done(run_now(current.runtime, forms.field("name"), actor=ACTOR), "is queued to run")


def _done(task: Task, what: str) -> Response:
    """Goes back to the task's row. A list that is filtered by status is told to keep that row."""
    key, (_, filters) = digest(task.name), split_target(forms.field("back"))
    kept = [each for each in filters.get("keep", "").split("-") if each not in ("", key)]
    keep = "-".join([*kept, key][-TASKS_PER_PAGE:]) if filters.get("show") else ""
    return redirect_back(f"“{task.name}” {what}.", f"task-{key}", keep=keep)
