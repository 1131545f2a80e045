"""The form of a ${...} reference, and the marks that say which keys may hold one or hold a secret."""

import re
from enum import Enum

from ivy_heartbeat.model.json_values import texts

REFERENCE = re.compile(r"\$\{(env|file|ssm):([^{}]+)\}")


class Mark(Enum):
    EDITABLE = "the API may change it, so it may hold no reference"
    SECRET = "masked wherever it is shown, and scrubbed from results"
    UNRESOLVED = "reaches the check as typed; the check resolves its references"


def has_reference(value: object) -> bool:
    """True if any text or key in the value holds a ${...} reference."""
    return any(map(REFERENCE.search, texts(value, keys=True)))
