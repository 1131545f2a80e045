"""`file`: an item for each file that a path or a glob names."""

import glob
import os
import re
import stat
from collections.abc import Container
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.net.text import decode_plain
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import (
    MAX_ITEM_BYTES,
    NOT_TEXT,
    Content,
    Hints,
    Item,
    Listing,
    Unreadable,
    binary_content,
    digest,
    is_binary,
    over_the_limit,
    reading,
    text_content,
)
from ivy_heartbeat.watches.logs import rotated_from
from ivy_heartbeat.watches.structure import contents_of, items_of, splits

MAX_FILES = 100_000  # that a glob may match
_WILDCARD = re.compile(r"[*?[]")


def list_items(config: WatchConfig, context: CheckContext, hints: Hints) -> Listing:
    with reading(config.file):
        path = context.host.path(config.file)
        if _WILDCARD.search(config.file) and not path.is_file():
            paths = _matches(config.file, context)
        else:
            read_start(path, config.file, 0)
            paths = {config.file: path}
    if splits(config):
        return _parts(paths, config)
    items = [
        Item(digest(os.fsencode(name)), partial(_selected, path, name, config), path=path, title=name)
        for name, path in paths.items()
        if not (config.only_added and _is_rotated(name, paths, hints))
    ]
    # A log is missing for a moment while it is rotated, and its bookmark is needed afterwards.
    return Listing(items, may_return=config.only_added)


def _parts(paths: dict[str, Path], config: WatchConfig) -> Listing:
    """Gives the items that `each` makes of all the files. One that cannot be read holds up no other."""
    items: dict[str, Item] = {}
    problems = []
    for name, path in paths.items():
        try:
            whole = replace(_content(path, name, config), remark="" if name == config.file else name)
            items |= {item.key: item for item in items_of(contents_of(whole, config), config)}
        except Unreadable as error:
            problems.append(str(error) if name in str(error) else f"{name}: {error}")
        if len(items) > MAX_FILES:
            raise Unreadable(f"'each' finds more than the limit of {MAX_FILES:,} items. Narrow it")
    return Listing(list(items.values()), problems)


def _selected(path: Path, name: str, config: WatchConfig) -> Content:
    return replace(contents_of(_content(path, name, config), config)[0], title=name)


def _is_rotated(name: str, names: Container[str], hints: Hints) -> bool:
    """True for an old part of a log that the watch follows. It is read as part of that log."""
    log = rotated_from(name)
    return log in names or digest(os.fsencode(log)) in hints.remembered


def read_start(path: Path, name: str, size: int) -> tuple[bytes, os.stat_result]:
    with reading(name):
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe could wait for ever
            advice = f". For the files in it, write {name.rstrip('/')}/*" if path.is_dir() else ""
            raise Unreadable(f"{name} is not a file{advice}")
        with path.open("rb") as file:
            return file.read(min(size, status.st_size + 1)), status


def _matches(pattern: str, context: CheckContext) -> dict[str, Path]:
    """Gives the files that a glob matches, by their names from the folder where its wildcards start.

    That folder must be there. Otherwise a disk that is not mounted would look like a folder with no files.
    """
    parts = Path(pattern).parts
    fixed = list(takewhile(lambda part: not _WILDCARD.search(part), parts))
    folder = context.host.path(Path(*fixed))
    os.scandir(folder).close()
    # The glob module, unlike Path.glob, leaves out hidden files and folders, as a shell does.
    found = glob.iglob(str(Path(*parts[len(fixed) :])), root_dir=folder, recursive=True)  # noqa: PTH207
    names = list(islice(found, MAX_FILES + 1))
    if len(names) > MAX_FILES:
        raise Unreadable(f"{pattern} matches more than the limit of {MAX_FILES:,} files. Narrow it")
    return {name: path for name in sorted(names) if (path := folder / name).is_file()}


def _content(path: Path, name: str, config: WatchConfig) -> Content:
    data, status = read_start(path, name, MAX_ITEM_BYTES + 1)
    modified_at = round(status.st_mtime * SECOND)
    has_no_text = is_binary(data)
    picks_parts = config.select or config.each
    if has_no_text and picks_parts:
        raise Unreadable(f"{name} is not text, so 'select' and 'each' do not apply")
    if len(data) > MAX_ITEM_BYTES:
        if (picks_parts or config.has_question) and not has_no_text:
            raise over_the_limit(name, MAX_ITEM_BYTES, "For a log, set 'only_added: true'")
        description = f"A large file: {status.st_size:,} bytes, version {digest(str(status.st_mtime_ns))}"
        return Content(name, description, "", modified_at, is_binary=True, unread=NOT_TEXT)
    if has_no_text:
        return binary_content(name, data, "", modified_at)
    return text_content(name, data, decode_plain(data), modified_at)
