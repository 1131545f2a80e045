"""Reads the checklist, tells whether it has changed since it was stored, and parses it."""

import functools
import hashlib
import re
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from ivy_heartbeat.beat.reconcile.parser_version import builtin_channels, parser_version
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.checklist import LoadedChecklist
from ivy_heartbeat.checklist.sources import BUNDLED_PATH, Document, FileSource, MissingChecklist, S3Source
from ivy_heartbeat.checks.registry import NAMES, UnavailableType
from ivy_heartbeat.model.checklist import Checklist
from ivy_heartbeat.model.errors import Refused
from ivy_heartbeat.model.structs import Frozen, replace

if TYPE_CHECKING:
    from ivy_heartbeat.model.config import CheckConfig

MAX_UNKNOWN_TYPES = 100  # that are stored, to notice when one of them is installed
_TYPE_NAME = re.compile(r"[\w.]{1,100}")


class ChecklistText(Frozen):
    document: Document | None  # None when the stored tasks are already those of this text
    digest: str
    etag: str
    bundled: bool


def is_foreign(runtime: Runtime, loaded: LoadedChecklist) -> bool:
    """True if the blackboard was filled from a different checklist than this runtime's."""
    return loaded.location not in ("", runtime.source.location)


def read(runtime: Runtime, loaded: LoadedChecklist, *, adopt: bool) -> ChecklistText:
    """Reads the checklist's bytes. The result has no document if the stored tasks are up to date.

    Refuses a blackboard that belongs to another checklist, unless `adopt` is set.
    """
    source, foreign = runtime.source, is_foreign(runtime, loaded)
    if foreign and not adopt:
        raise Refused(
            f"this blackboard belongs to the checklist {loaded.location}. Give that with --config, "
            f"choose another --db, or add --adopt to move it to {source.location}"
        )
    same_parser = not foreign and loaded.parser_version == parser_version(runtime, loaded.plugin_types)
    bundled = False
    try:
        document = source.read(loaded.etag if same_parser else "")
    except MissingChecklist:
        if not isinstance(source, S3Source) or (loaded.location and not loaded.bundled):
            raise
        document, bundled = FileSource(BUNDLED_PATH).read(), True
    if document is None:
        return ChecklistText(None, loaded.digest, loaded.etag, bundled)
    if isinstance(source, FileSource) and loaded.task_count and not foreign and not document.content.strip():
        # An editor empties a file to save it, and that must not remove its tasks.
        raise MissingChecklist(f"{source.location} is empty. Its tasks are kept, and wait until it is back")
    digest = hashlib.sha256(document.content).hexdigest()
    unchanged = same_parser and (digest, bundled) == (loaded.digest, loaded.bundled)
    return ChecklistText(None if unchanged else document, digest, document.etag, bundled)


def parse(runtime: Runtime, document: Document) -> Checklist:
    """Parses a checklist by itself, without looking at what is stored."""
    return parse_noting_plugins(runtime, document, frozenset)[0]


def parse_noting_plugins(
    runtime: Runtime, document: Document, stored_types: Callable[[], Collection[str]]
) -> tuple[Checklist, tuple[str, ...]]:
    """Parses a checklist, and also names the check types that can change while ivy-heartbeat does not.

    Those are plug-ins, unknown names (a plug-in may be installed later) and built-in types that failed to
    load. `stored_types` gives the types of the stored tasks, and is called only for an unknown name.
    """
    # Imported here because most ticks find the checklist unchanged.
    from ivy_heartbeat.checklist.parse import parse_checklist
    from ivy_heartbeat.checklist.problems import UnusableType

    used: set[str] = set()
    unknown: set[str] = set()
    stored_types = functools.cache(stored_types)

    def config_of(name: str) -> type["CheckConfig"]:
        check = runtime.checks[name]
        if name not in NAMES or isinstance(check, UnavailableType):
            used.add(name)
        if isinstance(check, UnavailableType):
            raise UnusableType(check.reason)
        return check.config

    def was_in_use(name: str) -> bool:
        if _TYPE_NAME.fullmatch(name):  # anything else may be a secret typed on the wrong line
            unknown.add(name)
        return name in stored_types()

    checklist = parse_checklist(
        document,
        config_of,
        runtime.checks,
        timezone=runtime.host.timezone,
        builtin_channels=builtin_channels(runtime),
        default_channels=runtime.host.default_channels,
        builtin_types=NAMES,
        host_has_model=bool(runtime.host.bedrock_model),
        was_in_use=was_in_use,
    )
    tasks = tuple(
        replace(task, sets_own_time=True) if runtime.checks[task.type].sets_own_time else task
        for task in checklist.tasks
    )
    return replace(checklist, tasks=tasks), (*sorted(used), *sorted(unknown - used)[:MAX_UNKNOWN_TYPES])
