"""What the blackboard remembers of the checklist that it serves."""

from msgspec import field

from ivy_heartbeat.blackboard.records import Singleton
from ivy_heartbeat.model.checklist import Layout, Problem, Settings
from ivy_heartbeat.model.record import Record
from ivy_heartbeat.model.structs import replace


class LoadedChecklist(Record, kw_only=True):
    location: str = ""  # empty until the first beat
    stack: str = ""  # the name of the stack that has loaded it, and that alone may run its tasks
    bundled: bool = False  # the bundled copy stands in, since the location has never held a checklist
    # These three are written last: they say that every task is stored as that text defines it.
    digest: str = ""
    etag: str = ""
    parser_version: str = field(default="", name="reader")  # a digest of code and defaults
    reconciling_until: int | None = None
    loaded_at: int | None = None
    # Check types that the text names and that are not built in or did not load. `parser_version` covers them.
    plugin_types: tuple[str, ...] = ()
    cut_digest: str = ""  # of the last text read, if it looked half-saved. Reading it again confirms it
    ends_with_newline: bool = False
    # Problems of tasks that have just left the checklist, so as not to tell them again if they return.
    absent_problems: tuple[Problem, ...] = ()

    settings: Settings = Settings()
    task_count: int = 0  # not counting faulty tasks
    why_empty: str = ""
    layout: Layout = "front_matter"  # lets the dashboard offer text to paste that fits
    problems: tuple[Problem, ...] = ()
    failure: str = ""  # why the location cannot be read at present
    untold_failures: int = 0  # ticks that have met a failure of which no notice has told yet

    def outdated(self) -> "LoadedChecklist":
        """Gives the record such that the next tick compares every stored task with the checklist."""
        return replace(self, digest="", etag="", parser_version="", damaged=False)

    @property
    def source(self) -> str:
        return "bundled" if self.bundled else self.location

    @property
    def all_problems(self) -> tuple[Problem, ...]:
        unreadable = (Problem(name="", line=0, message=self.failure),) if self.failure else ()
        return unreadable + self.problems


class ChecklistRecord(Singleton[LoadedChecklist]):
    model = LoadedChecklist
    name = "checklist"

    def get(self) -> LoadedChecklist:
        loaded = super().get()
        return loaded.outdated() if loaded.damaged else loaded
