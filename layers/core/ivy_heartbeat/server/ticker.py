"""Ticks for as long as `serve` runs."""

import logging
import threading
from pathlib import PurePosixPath

from ivy_heartbeat.beat.reconcile.store import reconcile
from ivy_heartbeat.beat.runtime import Budget, Runtime
from ivy_heartbeat.beat.tick import HALF_MINUTE, tick
from ivy_heartbeat.blackboard.checklist import LoadedChecklist
from ivy_heartbeat.checklist.sources import UnreadableChecklist
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.errors import safe_text_with_stack

logger = logging.getLogger(__name__)

MAX_TICKS_AT_ONCE = 64  # only a blackboard that hangs piles up so many
_MARGIN_MS = 50  # a timer may end a little early, and the tick would then come just before its slot


class Ticker:
    """Starts each tick on a thread of its own, so that a slow check delays no later tick."""

    def __init__(self, runtime: Runtime, *, run_tasks: bool) -> None:
        self._runtime = runtime
        self._run_tasks = run_tasks  # otherwise it only keeps the checklist loaded
        self._period_ms = HALF_MINUTE
        self._troubles: list[str] = []
        self._lock = threading.Lock()
        self._loop = threading.Thread(target=self._tick_until_stopped, daemon=True, name="ticker")

    def start(self, *, adopt: bool) -> None:
        """Loads the checklist and starts ticking. A missing checklist is picked up when it appears."""
        try:
            self._tell(self._load(adopt=adopt))
        except UnreadableChecklist as failure:
            self._tell([str(failure)])
        self._loop.start()

    def join(self) -> None:
        """Waits for the running ticks to end, which they do once `runtime.stopping` is set."""
        if self._loop.is_alive():
            self._loop.join()

    def _tick_until_stopped(self) -> None:
        ticks: list[threading.Thread] = []
        while not self._runtime.stopping.is_set():
            ticks = [each for each in ticks if each.is_alive()]
            if len(ticks) < MAX_TICKS_AT_ONCE:
                ticks.append(threading.Thread(target=self._tick, daemon=True, name="tick"))
                ticks[-1].start()
            # By the clock and not by elapsed time, so that ticks neither drift nor skip a slot.
            period = self._period_ms
            self._runtime.stopping.wait((period - self._runtime.clock() % period + _MARGIN_MS) / SECOND)
        for each in ticks:
            each.join()

    def _tick(self) -> None:
        try:
            self._tell(self._beat() if self._run_tasks else self._load())
        except Exception as failure:  # the next tick tries again
            self._tell([safe_text_with_stack(failure)])

    def _beat(self) -> list[str]:
        report = tick(self._runtime)
        return [report.failure or report.nothing_to_run, *self._follow(report.checklist)]

    def _load(self, *, adopt: bool = False) -> list[str]:
        return self._follow(reconcile(self._runtime, Budget(), adopt=adopt)[0])

    def _follow(self, checklist: LoadedChecklist) -> list[str]:
        """Adopts the checklist's `tick` setting, and gives its problems as lines."""
        self._period_ms = min(checklist.settings.tick_ms, HALF_MINUTE)
        return [problem.located(PurePosixPath(checklist.source).name) for problem in checklist.problems]

    def _tell(self, troubles: list[str]) -> None:
        """Logs each trouble when it begins, and not again while it lasts."""
        with self._lock:
            for trouble in troubles:
                if trouble and trouble not in self._troubles:
                    logger.warning("%s", trouble)
            self._troubles = troubles
