"""Picks the line of a command's output that says most about how it ended."""

import re
from collections.abc import Iterable

from ivy_heartbeat.commands.process import Ended
from ivy_heartbeat.model.text import printable
from ivy_heartbeat.secrets import MAX_SECRET_BYTES, Secrets

KEPT_BYTES = 2 * MAX_SECRET_BYTES  # of the start of each output, and of its end

_NAGIOS_FAILURES = (1, 2, 3)  # exit statuses
_NAGIOS_VERDICT = re.compile(r"\b(?:WARN(?:ING)?|CRIT(?:ICAL)?|UNKNOWN)\b|\| *[^=|]{1,80}=-?\d")
_MENTIONS_FAILURE = re.compile(
    r"error|exception|fatal|fail|panic|cannot|can't|could not|couldn't|unable|denied|refused|no such|no space"
    r"|not found|invalid|unrecognized|timed out",
    re.IGNORECASE,
)
# Standard output also holds lines like "0 errors", so there a line must be labelled as an error.
_LABELLED_ERROR = re.compile(r"\b(?:ERROR|FATAL|FAILED)\b|(?i:error|exception|fatal|failed):")
_HALF_SUMMARY = 140


def summary_of(ended: Ended, secrets: Secrets) -> str:
    """Gives a scrubbed line for the result's summary, or an empty text if the command printed nothing."""
    first = _first_line(ended.stdout, secrets)
    if ended.status == 0:
        return first or _first_line(ended.stderr, secrets)
    # With these statuses the first line may be a verdict, and standard error only noise.
    may_be_verdict = ended.status in _NAGIOS_FAILURES
    if may_be_verdict and _NAGIOS_VERDICT.search(first):
        return first
    stderr = [line for line in _last_lines(ended.stderr_end, secrets) if not line.startswith("+ ")]  # set -x
    error = _last_match(_MENTIONS_FAILURE, stderr)
    error = error or _last_match(_LABELLED_ERROR, _last_lines(ended.stdout_end, secrets))
    if not error and stderr:
        error = stderr[-1].strip()
    if may_be_verdict and first and error and error != first:
        return f"{secrets.excerpt(error, _HALF_SUMMARY)} (output: {secrets.excerpt(first, _HALF_SUMMARY)})"
    return error or first or _first_line(ended.stderr, secrets)


def _last_match(pattern: re.Pattern[str], lines: Iterable[str]) -> str:
    """Prefers a line that is not indented, since the indented ones of a stack trace only say where."""
    matches = [line for line in lines if pattern.search(line)]
    unindented = [line for line in matches if not line[0].isspace()]
    return (unindented or matches or [""])[-1].strip()


def _first_line(start: bytes, secrets: Secrets) -> str:
    text = _scrubbed(start, secrets)
    if len(start) >= KEPT_BYTES:  # drop the end: it may hold half a secret, which is not scrubbed
        text = text.encode()[:-MAX_SECRET_BYTES].decode(errors="ignore")
    return next(filter(None, (printable(line).strip() for line in text.splitlines())), "")


def _last_lines(end: bytes, secrets: Secrets) -> list[str]:
    text = _scrubbed(end, secrets)
    if len(end) >= KEPT_BYTES:  # drop the start, for the same reason
        text = text.encode()[MAX_SECRET_BYTES:].decode(errors="ignore")
    return list(filter(None, (printable(line).rstrip() for line in text.splitlines())))


def _scrubbed(output: bytes, secrets: Secrets) -> str:
    return str(secrets.scrub(output.decode("utf-8-sig", errors="replace")))
