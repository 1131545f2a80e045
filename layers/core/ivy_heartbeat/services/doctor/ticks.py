"""Do ticks come, succeed and keep up?"""

from collections.abc import Iterator

from ivy_heartbeat.beat.reconcile.loading import is_foreign
from ivy_heartbeat.blackboard.table import BlackboardError
from ivy_heartbeat.checks.system_health import LATE_AFTER
from ivy_heartbeat.model.clock import format_age, iso
from ivy_heartbeat.model.text import counted, one_line
from ivy_heartbeat.schedule.due import is_due, is_running, lies_ahead
from ivy_heartbeat.services.doctor.diagnosis import Diagnosis, Installation, fault, ok
from ivy_heartbeat.services.status import HeartbeatStatus, tick_status


def examine(installation: Installation) -> Iterator[Diagnosis]:
    runtime = installation.runtime
    try:
        status = tick_status(runtime.board)
    except BlackboardError as error:
        yield fault(
            f"the blackboard cannot be read: {error}",
            "Check --db and your rights to read it. If it is damaged, move it aside and `restore` a backup",
        )
        return
    if is_foreign(runtime, status.checklist):
        yield fault(
            f"the blackboard belongs to another checklist, {status.checklist.location}",
            "Give that one with --config, or move the blackboard with `ivy-heartbeat check --adopt`",
        )
    yield _pulse(installation, status)
    if status.running and status.checklist.settings.enabled:
        yield from _overdue(installation, status)


def _pulse(installation: Installation, status: HeartbeatStatus) -> Diagnosis:
    ticked_at = status.pulse.last_tick_at
    if installation.stack:
        read_log = (
            f"Read the errors in the log group {installation.outputs.get('LogGroupName', 'of the stack')}"
        )
        start = f"A new stack ticks within two minutes. Otherwise see `rules` and `concurrency`. {read_log}"
    else:
        read_log = "Mend that. `ivy-heartbeat check --debug` shows each step"
        start = (
            "Run `ivy-heartbeat serve`, or have the system run `ivy-heartbeat check` every minute, "
            "with the same --config and --db as here"
        )
    if status.failure:
        return fault(f"ticks are failing: {status.failure}", read_log)
    if ticked_at is None:
        return fault(f"there has been no tick on {installation.db}", start)
    if lies_ahead(ticked_at, status.now):
        return fault(f"the last tick is dated {iso(ticked_at)}, in the future", "Set this machine's clock")
    age = format_age(max(0, status.now - ticked_at))
    if not status.running:
        return fault(f"ticks have stopped: the last was {age} ago", start)
    return ok(f"the last tick was {age} ago")


def _overdue(installation: Installation, status: HeartbeatStatus) -> Iterator[Diagnosis]:
    late_before = status.now - max(LATE_AFTER, 2 * status.checklist.settings.tick_ms)
    late = [
        task.name
        for task in installation.runtime.board.tasks.all()
        if is_due(task, status.now)
        and (task.state.due_at or 0) <= late_before
        and not is_running(task.state, status.now)
    ]
    if late:
        remedy = (
            "See `queues` and `table`, or raise CheckWorkers" if installation.stack else "Shorten timeouts"
        )
        yield fault(
            f"{counted(len(late), 'task')} overdue by more than {format_age(LATE_AFTER)}, "
            f'such as "{one_line(late[0], 60)}"',
            f"{remedy}. If ticks have only just resumed, look again in a minute",
        )
