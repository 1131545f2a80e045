"""Says what a tick would run. It is apart from the tick, so that it loads none of the code that writes."""

from ivy_heartbeat.beat.options import TickOptions
from ivy_heartbeat.beat.reconcile.preview import preview
from ivy_heartbeat.beat.report import Report
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.beat.selection import named, select
from ivy_heartbeat.checklist.sources import FileSource, MissingChecklist, UnreadableChecklist


def dry_run(runtime: Runtime, options: TickOptions) -> Report:
    at = runtime.clock()
    try:
        checklist, tasks = preview(runtime, adopt=options.adopt)
    except UnreadableChecklist as failure:
        missing = is_missing_file(runtime, failure)
        return Report(at=at, dry_run=True, unreadable=str(failure), checklist_missing=missing)
    tasks = named(tasks, options.names) if options.names else tasks
    selection = select(
        runtime, checklist, tasks, at, force=options.force, named=bool(options.names), complete=True
    )
    return Report(at=at, dry_run=True, checklist=checklist, selection=selection)


def is_missing_file(runtime: Runtime, failure: UnreadableChecklist) -> bool:
    return isinstance(failure, MissingChecklist) and isinstance(runtime.source, FileSource)
