"""Turns the stored reminders that are due into notices."""

from collections.abc import Sequence

from ivy_heartbeat.alerts.policy import delivery_jobs
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.job import Notice
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.reminders.channels import channels_at_delivery
from ivy_heartbeat.reminders.stored import event_of
from ivy_heartbeat.reminders.wording import with_lateness


def queue_due_reminders(board: Blackboard, host: Host, ids: Sequence[str]) -> set[str]:
    """Queues the notices of these reminders, and gives the job queues that may have new jobs.

    A reminder is deleted in the commit that stores its jobs. So of two ticks, or a tick and a cancellation,
    only one succeeds, and a crash leaves either the reminder or its jobs.
    """
    settings, now = board.checklist.get().settings, board.clock()
    commits: list[list[Write]] = []
    queues: set[str] = set()
    for reminder in board.reminders.get_many(ids):
        notice = Notice(
            id=new_id(now),
            kind="message",
            title="Reminder",
            status="ok",
            severity="medium",
            message=with_lateness(reminder.message, reminder.at, now, settings.timezone),
            created_at=now,
            timed=True,
        )
        jobs = delivery_jobs(notice, channels_at_delivery(reminder.channels, settings, host))
        event = event_of(board, reminder, "due", "ivy-heartbeat")
        commits.append([board.reminders.delete(reminder), event, *map(board.jobs.put, jobs)])
        queues.update(job.queue for job in jobs)
    board.commit_groups(commits)
    return queues
