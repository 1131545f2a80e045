"""The events that say what became of a notice on a channel, and why."""

from typing import Literal

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.model.activity import new_event
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.text import one_line

Fate = Literal["sent", "held", "dropped", "moved", "refused", "given_up"]

SENT_EVENT = "notice_sent"
_VERBS = {"refused": "set aside", "given_up": "gave up"}


def notice_event(board: Blackboard, fate: Fate, job: Job, reason: str, when: str = "") -> Write:
    """An event of the type `notice_<fate>`. One for a notice that failed is an error, and keeps its text.

    Only errors are filed under the task, so that its own log stays a list of its results.
    """
    notice = job.notice
    assert notice
    what = "summary of what came and went" if job.came_and_went else f"{notice.kind} notice"
    summary = f"{_VERBS.get(fate, fate)} the {what} for {notice.title} on '{job.channel}'{when}: {reason}"
    failure: JsonObject = {"status": "error", "message": notice.message} if fate in _VERBS else {}
    routine = {"routine": True} if fate == "sent" and not (job.hold_reason or job.last_error) else {}
    event = new_event(
        f"notice_{fate}",
        one_line(summary, 700),
        board.clock(),
        actor="ivy-heartbeat",
        task=notice.task if failure else None,
        check=notice.title,
        channel=job.channel,
        noticeId=notice.id,
        kind=notice.kind,
        reason=one_line(reason, 300),
        **failure | routine,
    )
    return board.events.put(event)
