"""Can a laptop's blackboard be written, and is there room for it?"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from ivy_heartbeat.services.doctor.diagnosis import Diagnosis, Installation, fault, ok, warning

_MEGABYTE = 10**6
_NEEDED_MB, _COMFORTABLE_MB = 10, 500


def examine(installation: Installation) -> Iterator[Diagnosis]:
    if installation.runtime.board.table.is_remote:
        yield ok("the blackboard is not on this machine")
        return
    path = Path(installation.db).expanduser().resolve()
    folder = next(each for each in path.parents if each.exists())  # the first tick makes the others
    if not folder.is_dir():
        yield fault(f"{folder} is a file, so it cannot hold the blackboard", "Give another path with --db")
        return
    for place in (path, folder):  # SQLite also writes files beside the database
        if place.exists() and not os.access(place, os.W_OK):
            yield fault(f"{place} cannot be written", "Make it writable for the user who runs the beat")
            return
    free_mb = shutil.disk_usage(folder).free // _MEGABYTE
    text = f"{free_mb:,} MB free for {path}"
    if free_mb >= _COMFORTABLE_MB:
        yield ok(text)
    else:
        yield (fault if free_mb < _NEEDED_MB else warning)(
            f"only {text}", "Free some space, or lower `keep_results`"
        )
