"""TLS contexts, which are slow to build and so are shared, and the expiry of a certificate."""

import functools
import re
import ssl
import threading
from datetime import UTC, datetime
from pathlib import Path

from ivy_heartbeat.model.errors import raise_if_out_of_resources
from ivy_heartbeat.net.authorities import Authorities, trusted_authorities
from ivy_heartbeat.net.errors import damaged_authorities

_building = threading.Lock()
# The first two times in a row in a DER certificate are its validity, each a UTCTime or a GeneralizedTime.
_VALIDITY = re.compile(rb"(?:\x17\x0d\d{12}|\x18\x0f\d{14})Z(?:\x17\x0d(\d{12})|\x18\x0f(\d{14}))Z")


def client_context(verify: bool = True, ca_file: Path | None = None) -> ssl.SSLContext:
    """Trusts the system's authorities, or only those in `ca_file`. The caller must not change it."""
    authorities = trusted_authorities(ca_file) if verify else None
    try:
        with _building:
            return _build_context(authorities)
    except OSError as error:
        raise_if_out_of_resources(error)
        raise damaged_authorities(authorities and authorities.file) from None


@functools.lru_cache(maxsize=32)
def _build_context(authorities: Authorities | None) -> ssl.SSLContext:
    """Accepts the same servers as the HTTP client does. Without authorities it verifies nothing."""
    # Not `create_default_context`, whose strictness differs between the CLI's Python and Lambda's.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if authorities:
        context.set_ciphers("DEFAULT")  # OpenSSL's list: Python's lacks RSA key exchange
        context.load_verify_locations(authorities.file, authorities.folder)
    else:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
    return context


def expires_at(certificate: bytes) -> int | None:
    """In epoch milliseconds. Read from the DER bytes: `ssl` decodes only what it has verified."""
    validity = _VALIDITY.search(certificate)
    if not validity:
        return None
    digits = validity[2] or (b"19" if validity[1] >= b"50" else b"20") + validity[1]
    moment = datetime.fromisoformat(f"{digits[:8].decode()}T{digits[8:].decode()}").replace(tzinfo=UTC)
    return int(moment.timestamp()) * 1000
