"""Keeps names distinct, since commands, tasks and the model all refer to personas, topics and people by name.

Only a new duplicate is refused. Those that are already stored can still be edited and renamed.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from ivy_heartbeat.model.errors import FieldProblem, InvalidFields


def name_key(name: str) -> str:
    """Equal for names that differ only in letter case, spacing or how an accent is encoded."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def refuse_repeated_names(field: str, names: Sequence[str], stored: Iterable[str]) -> None:
    """Raises `InvalidFields` if a persona's list of traits or topics gains a second entry with one name."""
    before = Counter(map(name_key, stored))
    seen: Counter[str] = Counter()
    for row, name in enumerate(names):
        key = name_key(name)
        seen[key] += 1
        if seen[key] > max(1, before[key]):
            message = f"{name!r} is listed twice. Keep one"
            raise InvalidFields(
                f"{field}.{row}.name: {message}", [FieldProblem((field, row, "name"), message)]
            )
