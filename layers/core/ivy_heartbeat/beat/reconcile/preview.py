"""Works out what the checklist as it is saved would mean, without storing anything."""

from typing import TypedDict

from ivy_heartbeat.beat.reconcile import half_saved, loading, plan
from ivy_heartbeat.beat.reconcile.parser_version import parser_version
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.checklist import LoadedChecklist
from ivy_heartbeat.model.checklist import Checklist
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import Task


class TextVersion(TypedDict):
    """The fields of `LoadedChecklist` that are written once every task is stored."""

    digest: str
    etag: str
    parser_version: str
    plugin_types: tuple[str, ...]
    cut_digest: str
    ends_with_newline: bool


def preview(runtime: Runtime, *, adopt: bool = False) -> tuple[LoadedChecklist, list[Task]]:
    """Gives what `reconcile` would store, without writing anything."""
    loaded = runtime.board.checklist.get()
    reading = loading.read(runtime, loaded, adopt=adopt)
    if reading.document is None:
        return replace(loaded, failure=""), runtime.board.tasks.all()
    checklist, _ = parse_as_saved(runtime, reading, loaded)
    states = {state.name: state for state in runtime.board.tasks.states.all()}
    now = runtime.clock()
    tasks = [
        Task(each, plan.state_for(runtime, each, states.get(each.name), now)) for each in checklist.tasks
    ]
    loaded = replace(loaded, location=runtime.source.location, bundled=reading.bundled)
    return plan.summarized(loaded, checklist), tasks


def parse_as_saved(
    runtime: Runtime, reading: loading.ChecklistText, loaded: LoadedChecklist
) -> tuple[Checklist, TextVersion]:
    """Gives the checklist to store, and the fields that record which text it came from."""
    assert reading.document
    tasks = runtime.board.tasks
    checklist, plugin_types = loading.parse_noting_plugins(
        runtime, reading.document, lambda: {each.type for each in tasks.definitions.all()}
    )
    version = TextVersion(
        digest=reading.digest,
        etag=reading.etag,
        parser_version=parser_version(runtime, plugin_types),
        plugin_types=plugin_types,
        cut_digest=reading.digest if checklist.cut_task is not None or not checklist.tasks else "",
        ends_with_newline=reading.document.ends_with_newline,
    )
    if not half_saved.needs_second_read(checklist, reading.digest, loaded):
        return checklist, version
    # With no digest stored, the next tick parses the text again.
    version.update({"digest": "", "etag": "", "ends_with_newline": loaded.ends_with_newline})
    running = [task.definition for task in tasks.all() if task.state.standing != "faulty"]
    return half_saved.with_stored_ending(checklist, loaded, running), version
