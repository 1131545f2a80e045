"""Sets the demo up in a temporary folder, and lives through its past day with the real beat."""

import contextlib
import logging
import secrets
import tempfile
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from ivy_heartbeat import wiring
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.beat.tick import tick
from ivy_heartbeat.demo.samples import add_samples
from ivy_heartbeat.demo.targets import pretend_services
from ivy_heartbeat.model.clock import DAY, HOUR, MINUTE, system_clock
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.reminders.stored import add_reminder
from ivy_heartbeat.server.serving import serving
from ivy_heartbeat.services.pings import ping_by_name

_STEP = 15 * MINUTE  # the shortest interval in the checklist
_BACKUP_AFTER = 15 * HOUR
_DRAIN_SECONDS = 10


class Demo(Frozen):
    url: str
    token: str
    folder: Path


class _Clock:
    """Stands at `simulated` while the history is made, and is the real one afterwards."""

    simulated: int | None = None

    def __call__(self) -> int:
        return self.simulated or system_clock()


@contextlib.contextmanager
def running_demo(port: int) -> Iterator[Demo]:
    clock, started_at, token = _Clock(), system_clock(), secrets.token_urlsafe(12)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ivy-demo-")))
        checklist = folder / "checklist.md"
        template = (files(__package__) / checklist.name).read_text(encoding="utf-8")
        targets = stack.enter_context(pretend_services(clock, started_at))
        checklist.write_text(template.format(url=targets, ping_token=secrets.token_hex(16)), encoding="utf-8")

        local = wiring.open_local(
            wiring.Places(config=str(checklist), db=str(folder / "demo.db")), clock=clock
        )
        stack.callback(local.runtime.board.table.close)
        stack.callback(local.message_queue.drain, _DRAIN_SECONDS)
        _live_through_a_day(local, clock, started_at)
        yield Demo(stack.enter_context(serving(local.runtime, token, port=port, demo=True)), token, folder)


def _live_through_a_day(local: wiring.Local, clock: _Clock, until: int) -> None:
    start = until - DAY
    logging.disable(logging.ERROR)  # the failures of that day are no news
    try:
        for clock.simulated in range(start, until + 1, _STEP):
            tick(local.runtime)
            local.message_queue.drain()
            if clock.simulated == start:
                add_samples(local.runtime)
            if clock.simulated == start + _BACKUP_AFTER - _STEP:
                ping_by_name(local.runtime.board, "Nightly backup", "start")
            if clock.simulated == start + _BACKUP_AFTER:
                ping_by_name(local.runtime.board, "Nightly backup", 0)
        _add_reminder(local.runtime, until + 3 * HOUR)
    finally:
        clock.simulated = None
        logging.disable(logging.NOTSET)


def _add_reminder(runtime: Runtime, at: int) -> None:
    settings = runtime.board.checklist.get().settings
    add_reminder(
        runtime.board, runtime.host, settings, at=at, message="Call Mara about the move.", actor="demo"
    )
