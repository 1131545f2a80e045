"""Collects a checklist's problems, and decides how much of what was typed a message may repeat."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache

from ivy_heartbeat.model.checklist import Problem, Stops
from ivy_heartbeat.model.text import nearest, one_line

MAX_MESSAGE_LENGTH = 400
MAX_MINOR_PROBLEMS = 1000  # of those that stop no task; every stopped task is always named
MAX_WARNINGS = 100

# Safe to quote: one short word, or numbers. Longer text may be a URL, or hold a secret from the next line.
_SAFE_TO_QUOTE = re.compile(r"[\w/+.#-]{1,40}|[\d\s:.,*/+?–-]{1,40}")

# Words that people type for a key or a type, which are not spelt like the one that they mean.
_WORDS_MEANT = {
    "url": ("page", "feed", "host"),
    **dict.fromkeys(("path", "folder"), ("file",)),
    **dict.fromkeys(("rss", "atom"), ("feed", "watch")),
    **dict.fromkeys(("page", "feed", "file"), ("watch",)),
    **dict.fromkeys(("question", "prompt"), ("ask",)),
    **dict.fromkeys(("keyword", "keywords", "match"), ("contains",)),
    "text": ("message", "contains"),
    "every": ("interval",),
    "schedule": ("cron",),
    "conditions": ("expect_status",),
    "failure-threshold": ("alert_after",),
    "success-threshold": ("recover_after",),
    "alerts": ("channels",),
    "insecure": ("verify_tls",),
    "ignore-redirect": ("follow_redirects",),
    "query-name": ("host",),
    "query-type": ("record",),
}


class ParseError(ValueError):
    """Something in the checklist that cannot be used. The message says what to do, and holds no secret.

    The code that catches it decides what it stops, and records it as a `Problem`.
    """

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class UnusableType(Exception):
    """A check type cannot be loaded. Its tasks stay on the schedule, and each run gives `error`."""


class Problems:
    """The problems found so far, and the warnings, which do not make `validate` fail."""

    def __init__(self) -> None:
        self.warnings: list[Problem] = []
        self._found: list[Problem] = []
        self._minor_count = 0

    @property
    def full(self) -> bool:
        """True once further problems that stop no task would be dropped."""
        return self._minor_count >= MAX_MINOR_PROBLEMS

    @property
    def count(self) -> int:
        return len(self._found)

    def add(self, name: str, line: int, message: str, stops: Stops = None, **flags: bool) -> None:
        """Records a problem. `flags` are those of `Problem`."""
        if stops == "task" or not self.full:
            message = one_line(message, MAX_MESSAGE_LENGTH)
            self._found.append(Problem(name=name, line=line, message=message, stops=stops, **flags))
        self._minor_count += stops != "task"

    @contextmanager
    def catching(self, within: str = "") -> Iterator[None]:
        """Records a `ParseError` as a problem of the settings. `within` is the start of its message."""
        try:
            yield
        except ParseError as error:
            self.add("", error.line, f"{within}{error}")

    def warn(self, name: str, line: int, message: str) -> None:
        if len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(Problem(name=name, line=line, message=message))

    def in_order(self) -> tuple[Problem, ...]:
        found = sorted(self._found, key=lambda problem: problem.line)
        if self._minor_count > MAX_MINOR_PROBLEMS:
            advice = f"{MAX_MINOR_PROBLEMS:,} are listed. Correct those to see the rest"
            found.append(Problem(name="", line=0, message=f"more problems follow; {advice}"))
        return tuple(found)


def shown(value: object) -> str:
    """Quotes a value for a message, or gives "this value" if it could be a URL or a secret."""
    return f"'{value}'" if isinstance(value, str) and _SAFE_TO_QUOTE.fullmatch(value) else "this value"


def shown_key(key: str) -> str:
    """Quotes a key for a message, cut at the first character that a key would not have.

    YAML reads `password:hunter2`, typed without the space, as one key.
    """
    start = re.split(r"[^\w-]", key[:40], maxsplit=1)[0]
    return f"'{key}'" if start == key else f"'{start}…'"


def suggestion(typed: object, known: Collection[str], plural: str) -> str:
    """Suggests the known word nearest to the typed one, or lists them all if none is near."""
    word = typed[:40].lower() if isinstance(typed, str) else ""
    meant = [each for each in _WORDS_MEANT.get(word, ()) if each in known]
    close = "' or '".join(meant) or _nearest(word, tuple(known))
    return f"Did you mean '{close}'?" if close else f"The {plural} are {', '.join(known)}"


@lru_cache(maxsize=256)
def _nearest(typed: str, known: tuple[str, ...]) -> str | None:
    # Prefer a key that only adds a unit: `timeout` means `timeout_seconds`, though `timezone` is nearer.
    return next((word for word in known if word.lower().startswith(typed + "_")), None) or nearest(
        typed, known
    )
