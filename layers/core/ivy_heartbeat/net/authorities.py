"""Finds the certificate authorities that libcurl is to trust. It has none of its own."""

import functools
import os
import ssl
from pathlib import Path
from typing import NamedTuple

from ivy_heartbeat.model.errors import raise_if_out_of_resources
from ivy_heartbeat.net.errors import FetchError

_SMALLEST_FULL_BUNDLE_BYTES = 64_000  # a system's is over 200 KB


class Authorities(NamedTuple):
    file: str
    folder: str | None = None
    changed_at: int = 0  # so that what libcurl has cached of the file is not used after an edit


def trusted_authorities(ca_file: Path | None) -> Authorities:
    """Gives those in `ca_file`, or else the system's. Raises `FetchError` if they cannot be used."""
    if ca_file:
        return Authorities(str(ca_file), None, require_pem(ca_file, "ca_file", "CERTIFICATE"))
    found = _system_authorities(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    return Authorities(found.file, found.folder, require_pem(found.file, "SSL_CERT_FILE", "CERTIFICATE"))


@functools.cache
def _system_authorities(_file_variable: str | None, folder_variable: str | None) -> Authorities:
    paths = ssl.get_default_verify_paths()  # it reads the two variables
    if not (file := paths.cafile):  # as with python.org's build for macOS
        import certifi

        file = certifi.where()
    # Given a folder, libcurl parses the file anew for each connection. So the folder is left out where it
    # only repeats a full bundle: when it is the system's own, or the one that the bundle lies in.
    if Path(file).stat().st_size >= _SMALLEST_FULL_BUNDLE_BYTES:
        repeats = {Path(paths.openssl_capath).resolve(), Path(file).parent.resolve()}
        if not folder_variable or Path(folder_variable).resolve() in repeats:
            return Authorities(file)
    return Authorities(file, paths.capath)


def require_pem(path: Path | str, key: str, kind: str) -> int:
    """Raises `FetchError` unless the file holds a PEM block of this kind. Gives the time of its last change.

    libcurl opens such files only once it has connected, so a site that is down would hide the fault.
    """
    try:
        changed_at = os.stat(path).st_mtime_ns  # noqa: PTH116
        if _holds(path, kind, changed_at):
            return changed_at
    except OSError as error:
        raise_if_out_of_resources(error)
        raise FetchError("request", f"cannot read the {key} {path}: {error.strerror}") from None
    raise FetchError("request", f"{path} holds no {kind.lower()}. Give {key} a PEM file")


@functools.lru_cache(maxsize=256)
def _holds(path: Path | str, kind: str, _changed_at: int) -> bool:
    # Opening a pipe could wait for ever.
    return Path(path).is_file() and f"{kind}-----".encode() in Path(path).read_bytes()
