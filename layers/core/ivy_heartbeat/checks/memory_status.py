"""Prunes the memory store, and alerts before it is so full that memories are deleted to make room."""

from ivy_heartbeat.brain import memories
from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.model.config import CheckConfig
from ivy_heartbeat.model.result import Result

NEARLY_FULL = 0.9


def evaluate(config: CheckConfig, context: CheckContext) -> Result:
    pruned = memories.prune(context.blackboard)
    count, cap = memories.taught_count(context.blackboard), memories.MEMORY_CAP
    details = {"memories": count, "cap": cap, "pruned": pruned}
    summary = f"{count:,} of {cap:,} taught memories" + (f", {pruned} pruned" if pruned else "")
    if count >= cap:  # a cause of its own, so that it is told during the incident of a nearly full store
        summary += "; each new one replaces the least important"
        return Result.alert(summary, **details).because("full")
    if count >= NEARLY_FULL * cap:
        return Result.alert(f"{summary}; at the cap the least important go", **details)
    return Result.ok(summary, **details)


CHECK = CheckType(CheckConfig, evaluate)
