"""Reads the checklist, and says whether the blackboard already holds it."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path

from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.checklist import LoadedChecklist
from ivy_heartbeat.checklist.sources import BUNDLED_PATH, Document, FileSource, MissingChecklist, S3Source
from ivy_heartbeat.model.checklist import Checklist
from ivy_heartbeat.model.errors import Refused


@dataclass(frozen=True)
class ChecklistText:
    document: Document | None  # None when the stored tasks are already those of this text
    digest: str
    etag: str
    parser_version: str
    bundled: bool


def is_foreign(runtime: Runtime, loaded: LoadedChecklist) -> bool:
    return loaded.location not in ("", runtime.source.location)


def read(runtime: Runtime, loaded: LoadedChecklist, *, adopt: bool) -> ChecklistText:
    source, foreign = runtime.source, is_foreign(runtime, loaded)
    if foreign and not adopt:
        raise Refused(
            f"this blackboard belongs to the checklist {loaded.location}. Give that with --config, "
            f"choose another --db, or add --adopt to move it to {source.location}"
        )
    parser_version = _parser_version(runtime)
    same_parser = loaded.parser_version == parser_version and not foreign
    bundled = False
    try:
        document = source.read(loaded.etag if same_parser else "")
    except MissingChecklist:
        if not isinstance(source, S3Source) or (loaded.location and not loaded.bundled):
            raise
        document, bundled = FileSource(BUNDLED_PATH).read(), True
    if document is None:
        return ChecklistText(None, loaded.digest, loaded.etag, parser_version, bundled)
    if isinstance(source, FileSource) and loaded.task_count and not foreign and not document.content.strip():
        # An editor empties a file to save it, and that must not close incidents.
        raise MissingChecklist(f"{source.location} is empty. Its tasks are kept, and wait until it is back")
    digest = hashlib.sha256(document.content).hexdigest()
    unchanged = same_parser and (digest, bundled) == (loaded.digest, loaded.bundled)
    return ChecklistText(None if unchanged else document, digest, document.etag, parser_version, bundled)


def parse(runtime: Runtime, document: Document) -> Checklist:
    from ivy_heartbeat.checklist.parse import parse_checklist  # most ticks find the checklist unchanged

    return parse_checklist(
        document,
        lambda name: runtime.checks[name].config,
        list(runtime.checks),
        timezone=runtime.host.timezone,
        builtin_channels=_builtin_channels(runtime),
    )


def _builtin_channels(runtime: Runtime) -> tuple[str, ...]:
    return ("terminal", "email") if runtime.host.alert_topic else ("terminal",)


def _parser_version(runtime: Runtime) -> str:
    """Changes whenever the same text could be read to another result."""
    parts = (_code_digest(), runtime.host.timezone, *_builtin_channels(runtime), *runtime.checks)
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


@functools.cache
def _code_digest() -> str:
    # Not the version number, which an install from git does not move.
    package = Path(__file__).parents[2]
    digest = hashlib.sha256()
    for folder in ("checklist", "checks", "model"):
        for path in sorted((package / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
