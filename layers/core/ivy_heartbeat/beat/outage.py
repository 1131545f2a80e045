"""Tells the user when ticks themselves fail, and again when they work.

The blackboard may be the very thing that is broken, so the notice is sent without being stored.
"""

import contextlib
import logging
import threading
from collections.abc import Callable

from ivy_heartbeat.beat import loading
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.beat.upkeep import hand_over_jobs
from ivy_heartbeat.blackboard.activity import Outage, Pulse
from ivy_heartbeat.blackboard.jobs import Mutes
from ivy_heartbeat.blackboard.records import retry_on_conflict
from ivy_heartbeat.blackboard.table import StoreUnavailable
from ivy_heartbeat.blackboard.tasks import LoadedChecklist
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import format_age
from ivy_heartbeat.model.errors import IvyError, safe_text, safe_text_with_stack
from ivy_heartbeat.model.job import Notice
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.notices.policy import delivery_jobs, own_notice

TELL_AFTER = 3  # failed ticks in a row. A full or locked store is told at once

logger = logging.getLogger(__name__)
_one_at_a_time = threading.Lock()  # the ticks of `serve` overlap, and must not both tell


def note_failed_tick(runtime: Runtime, error: Exception) -> None:
    """Counts the failure, and tells each default channel once. Never raises."""
    try:
        _unless_busy(lambda: _note_failure(runtime, error))
    except Exception as failure:
        logger.error("could not tell that ticks are failing: %s", safe_text_with_stack(failure))


def note_good_tick(runtime: Runtime, pulse: Pulse) -> None:
    """Ends the outage, if there is one, and tells the channels that heard of it."""
    board = runtime.board
    board.outage_file.reserve()
    if not (board.outage_file.read() or pulse.outage):
        return

    def attempt() -> set[str]:
        stored = board.pulse.get()
        outage = board.outage_file.read() or stored.outage
        jobs = delivery_jobs(_recovery(outage, board.clock()), outage.told) if outage else []
        board.commit(board.pulse.put(replace(stored, outage=None)), *map(board.jobs.put, jobs))
        board.outage_file.write(None)
        return {job.queue for job in jobs}

    _unless_busy(lambda: hand_over_jobs(runtime, retry_on_conflict(attempt)))


def _unless_busy(step: Callable[[], None]) -> None:
    """Takes the step unless another tick is at it. That one may be waiting for a channel or a lock."""
    if _one_at_a_time.acquire(blocking=False):
        try:
            step()
        finally:
            _one_at_a_time.release()


def _note_failure(runtime: Runtime, error: Exception) -> None:
    board, now = runtime.board, runtime.clock()
    is_unavailable = isinstance(error, StoreUnavailable)
    outage = board.outage_file.read()
    with contextlib.suppress(IvyError):
        outage = outage or board.pulse.get().outage
    outage = outage or Outage(since=now)
    outage = replace(
        outage,
        reason=one_line(safe_text(error)),
        failed_ticks=outage.failed_ticks + 1,
        lasting=outage.lasting or is_unavailable or outage.failed_ticks + 1 >= TELL_AFTER,
    )
    if outage.lasting:
        outage = replace(outage, told=outage.told + _tell(runtime, outage))
    board.outage_file.write(outage)
    if not is_unavailable:  # for `status` and the dashboard on other machines
        with contextlib.suppress(Exception):  # writing the pulse may be what fails
            board.pulse.update(lambda pulse: replace(pulse, outage=outage))


def _tell(runtime: Runtime, outage: Outage) -> tuple[str, ...]:
    """Sends the notice to the default channels that have not had it, and gives those that took it."""
    # Imported here because most ticks do not fail.
    from ivy_heartbeat.notices.channels import Sender
    from ivy_heartbeat.notices.routing.facts import is_muted_or_quiet

    settings, now = _settings(runtime), runtime.clock()
    notice = own_notice("alert", f"Ticks are failing, so checks may not run: {outage.reason}", now)
    if is_muted_or_quiet(notice, settings, _mutes(runtime), now):
        return ()  # the first failed tick after that tells
    told = []
    for channel in dict.fromkeys(settings.default_channels):
        sender = Sender(channel, settings, runtime.host)
        # On Lambda a tick may not publish to SNS. The stack's alarm on failed ticks does that.
        if channel in outage.told or (runtime.host.on_lambda and sender.kind == "sns"):
            continue
        if failure := sender.send([notice], now):
            logger.warning(
                "could not tell the channel %r that ticks are failing: %s", channel, failure.reason
            )
        else:
            told.append(channel)
    return tuple(told)


def _settings(runtime: Runtime) -> Settings:
    """The settings last stored or, if those cannot be read, the checklist's own."""
    with contextlib.suppress(IvyError):
        stored = runtime.board.checklist.get()
        if stored.digest:
            return stored.settings
    document = loading.read(runtime, LoadedChecklist(), adopt=False).document
    return loading.parse(runtime, document).settings if document else Settings()


def _mutes(runtime: Runtime) -> Mutes:
    with contextlib.suppress(IvyError):
        return runtime.board.mutes.get()
    return Mutes()


def _recovery(outage: Outage, now: int) -> Notice:
    return own_notice(
        "recovered", f"Ticks work again, after failing for {format_age(now - outage.since)}", now
    )
