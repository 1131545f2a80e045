"""Looks for something new that matters in a page, a feed, mail, a calendar, files or a command's output.

`look.py` is the place to start reading. docs/watches.md has the rules.
"""

from ivy_heartbeat.checks import calendar, custom, email
from ivy_heartbeat.checks.base import MAX_STATE_BYTES, CheckContext, CheckType
from ivy_heartbeat.checks.calendar.config import scheme_of
from ivy_heartbeat.checks.http import request_obstacles
from ivy_heartbeat.llm.budget import model_in_effect
from ivy_heartbeat.model.checklist import has_reference
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.edits import definition_digest
from ivy_heartbeat.watches.state import WatchState


def evaluate(config: WatchConfig, context: CheckContext) -> Result:
    from ivy_heartbeat.watches.judge import Judge
    from ivy_heartbeat.watches.look import take_look
    from ivy_heartbeat.watches.report import no_model_result, resting_result, result_of

    state = WatchState.decode(context.state)
    if is_resting(context.task, state) and not context.by_hand:
        return resting_result(state, context)
    if config.ask and model_in_effect(context.settings, context.host) is None:
        return no_model_result(state, context)
    return result_of(take_look(config, context, Judge(config, context)), config, context)


def is_resting(task: Task, state: WatchState) -> bool:
    return state.resting_under == definition_digest(task)


def lambda_obstacles(config: JsonObject) -> list[str]:
    for key, check in (("mail", email), ("calendar", calendar)):
        if isinstance(section := config.get(key), dict):
            obstacles: list[str] = check.lambda_obstacles(section)
            return obstacles
    if config.get("command"):
        return custom.lambda_obstacles(config)
    if config.get("file"):
        return ["it watches local files, which are not on Lambda"]
    feed = str(config.get("feed", ""))
    if feed and not scheme_of(feed) and not has_reference(feed):
        return ["its feed is a local file, which is not on Lambda. Use an https:// URL"]
    return request_obstacles(config, "feed" if feed else "page")


CHECK = CheckType(
    WatchConfig,
    evaluate,
    imports=(f"{__name__}.report",),
    lambda_obstacles=lambda_obstacles,
    state_bytes=MAX_STATE_BYTES,
)
