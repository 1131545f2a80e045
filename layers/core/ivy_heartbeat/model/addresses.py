"""Lists of mail addresses, as people type them in a checklist."""

import re
from typing import Annotated

from pydantic import BeforeValidator

MAX_ADDRESSES = 200
_MAX_LENGTH = 400
_ADDRESS = re.compile(r"(?:mailto:)?(?:\*?@|([a-z0-9!#$%&'+/=?^_`{|}~.-]+)@|(?=.*\.))([\w-]+(?:\.[\w-]+)*)")
_NAMED = re.compile(r'(?:"[^"]*"|[^<>"@]*) *<([^<>]*)>')


def _address(typed: str) -> str:
    named = _NAMED.fullmatch(typed[:_MAX_LENGTH])
    found = len(typed) < _MAX_LENGTH and _ADDRESS.fullmatch((named[1] if named else typed).lower())
    if not found:
        raise ValueError("should hold addresses like boss@example.org, or domains like '@example.org'")
    return f"{found[1] or ''}@{found[2].encode('idna').decode()}"


def _addresses(typed: object) -> list[str]:
    texts = typed if isinstance(typed, list) else [] if typed is None else [typed]
    parts = [part.strip() for text in texts for part in re.findall(r'(?:"[^"]*"|[^,;\n])+', str(text))]
    if len(parts) > MAX_ADDRESSES:
        raise ValueError(f"holds more than the limit of {MAX_ADDRESSES} addresses. Use '@domain'")
    return list(dict.fromkeys(_address(part) for part in parts if part))


# Each is `name@domain` or `@domain`, in lower-case ASCII with no quote, space or control character.
Addresses = Annotated[list[str], BeforeValidator(_addresses)]


def is_listed(address: str, listed: list[str]) -> bool:
    address = address.lower()
    return address in listed or ("@" in address and "@" + address.rpartition("@")[2] in listed)
