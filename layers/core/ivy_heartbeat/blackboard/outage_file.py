"""Keeps the record of failing ticks outside the blackboard, which may be what is failing."""

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from ivy_heartbeat.model.activity import Outage

_SIZE = 4096  # one disk block


class OutageFile:
    """One small file, written in place so that it also works on a full disk.

    It is written at each of the paths, since one may be on a disk that has turned read-only. If none can be
    written, the record lasts as long as this process.
    """

    def __init__(self, paths: Sequence[Path] = ()) -> None:
        self._paths = paths
        self._unwritten: Outage | None = None

    def reserve(self) -> None:
        """Claims the disk block while there is still room."""
        if self._paths and not self._paths[0].exists():
            _overwrite(self._paths[0], b"")

    def read(self) -> Outage | None:
        found = [outage for path in self._paths if (outage := _read(path))]
        return self._unwritten or max(found, key=lambda outage: outage.failed_ticks, default=None)

    def write(self, outage: Outage | None) -> None:
        data = msgspec.json.encode(outage) if outage else b""
        # Only `reserve` makes the first file, so that none appears beside a mistyped database path.
        paths = [path for path in self._paths if path.exists() or (outage and path == self._paths[-1])]
        written = [_overwrite(path, data) for path in paths]
        self._unwritten = None if any(written) else outage


def _overwrite(path: Path, data: bytes) -> bool:
    with contextlib.suppress(OSError), open(path, "r+b", opener=_own_file(os.O_CREAT)) as file:
        file.write(data.ljust(_SIZE))
        file.flush()
        return True
    return False


def _read(path: Path) -> Outage | None:
    with contextlib.suppress(OSError, ValueError), open(path, "rb", opener=_own_file(0)) as file:
        if data := file.read().strip():
            return msgspec.json.decode(data, type=Outage)
    return None


def _own_file(extra_flags: int) -> Callable[[str, int], int]:
    """Gives an opener that refuses links and other users' files: one path is in a shared folder."""

    def opener(path: str, flags: int) -> int:
        descriptor = os.open(path, flags | extra_flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
        if os.fstat(descriptor).st_uid != os.geteuid():
            os.close(descriptor)
            raise PermissionError(path)
        return descriptor

    return opener
