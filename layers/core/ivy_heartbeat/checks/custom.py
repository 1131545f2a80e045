"""Runs a command, and reads its exit status and what it prints."""

import errno
import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.model.config import CheckConfig, Unresolved
from ivy_heartbeat.model.errors import raise_if_out_of_resources
from ivy_heartbeat.model.record import JsonObject, replace
from ivy_heartbeat.model.result import MAX_MESSAGE_LENGTH, Result
from ivy_heartbeat.model.text import printable
from ivy_heartbeat.system.commands import NOT_ALLOWED, Ended, invocation, run
from ivy_heartbeat.system.secrets import MAX_SECRET_BYTES, Secrets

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
_SENT_LENGTH = MAX_MESSAGE_LENGTH - 100  # leaves room to say what was cut


_UNKNOWN, _NOT_RUNNABLE, _NOT_FOUND = 3, 126, 127  # exit statuses
# What dash and bash say of a part of a line that they could not run or test. In a pipe or a condition, the
# line goes on after that, and can end with status 0.
_SHELL_FAULT = re.compile(
    rb"^/bin/sh: .*(?:not found|No such file|Permission denied|Illegal number|unexpected operator"
    rb"|(?:integer|integer expression|operator) expected)",
    re.MULTILINE,
)

logger = logging.getLogger(__name__)


def _command(typed: object) -> object:
    if not all(isinstance(part, str) for part in (typed if isinstance(typed, list) else [typed])):
        raise ValueError(
            "should be a shell line, or a list of arguments. Quote it if it holds ': ' or brackets"
        )
    return typed


Command = Unresolved[Annotated[str | list[str], BeforeValidator(_command)]]


class CustomConfig(CheckConfig):
    needs_one_of = ("command",)

    command: Command = ""
    send_output: bool = False


def evaluate(config: CustomConfig, context: CheckContext) -> Result:
    ended = run_command(config.command, context, KEPT_BYTES)
    if isinstance(ended, Result):
        return ended
    result = result_of(ended, context)
    if config.send_output and result.status == "ok":
        return replace(result, message=_whole_output(ended, context.secrets))
    return result


def run_command(command: str | list[str], context: CheckContext, keep: int) -> Ended | Result:
    """Runs a command, keeping `keep` bytes of each output. Gives an `error` if it could not be run."""
    if not "".join(command).strip():
        return Result.error("no command is set. Add one, like 'command: ./check-backup.sh'")
    if not context.host.allow_commands:
        return Result.error(NOT_ALLOWED)
    arguments, environ = invocation(command, context.host, context.secrets)
    try:
        ended = run(arguments, context.host.folder, environ, context.deadline, keep)
    except ValueError:
        return Result.error(
            "the command, or a value it refers to, holds a NUL or invalid character. Remove it"
        )
    except OSError as error:
        raise_if_out_of_resources(error)
        return _not_started(error, arguments[0], context.host.folder)
    if ended.status == 0 and any(map(_SHELL_FAULT.search, (ended.stderr, ended.stderr_end))):
        said = result_of(ended._replace(status=_NOT_RUNNABLE), context).summary
        return Result.error(f"a part of the command did not run: {said}", exitCode=0).because("shell")
    return ended


def result_of(ended: Ended, context: CheckContext) -> Result:
    line = _summary_of(ended, context.secrets)
    logger.debug("the command of %r ended with status %s", context.task.name, ended.status)
    said = f": {line}" if line else ""
    if ended.status is None:
        summary = f"timed out after {context.deadline.seconds:g} s{said}"
        return Result.error(summary, exitCode=None).because("timeout")
    if ended.status < 0:
        return _result(128 - ended.status, f"ended by signal {-ended.status}{said}")
    return _result(ended.status, line or f"exit status {ended.status}")


def _not_started(error: OSError, program: str, folder: Path) -> Result:
    if error.filename != program:
        return Result.error(f"cannot start a command in {folder}: {error.strerror}")
    if error.errno == errno.ENOEXEC or (
        error.errno == errno.ENOENT and (folder / program).is_file() and "/" in program
    ):
        return _result(
            _NOT_RUNNABLE, f"cannot run {program}. Check its #! line, and save it with LF line ends"
        )
    status = _NOT_FOUND if error.errno == errno.ENOENT else _NOT_RUNNABLE
    return _result(status, f"cannot run {program}: {error.strerror}")


def _result(status: int, summary: str) -> Result:
    if status == 0:
        return Result.ok(summary, exitCode=0)
    make_result = Result.error if status in (_UNKNOWN, _NOT_RUNNABLE, _NOT_FOUND) else Result.alert
    return make_result(summary, exitCode=status).because(f"exit status {status}")


def _summary_of(ended: Ended, secrets: Secrets) -> str:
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


def _whole_output(ended: Ended, secrets: Secrets) -> str:
    """Gives standard output and then standard error, scrubbed, and says so if that is too long to send."""
    outputs = ended.stdout, ended.stderr
    # Scrubbed again before the cut, because taking out an escape can join the two halves of a secret.
    texts = (secrets.scrub(printable(_start(each, secrets))).rstrip().lstrip("\n") for each in outputs)
    text: str = "\n".join(filter(None, texts))
    is_whole = max(map(len, outputs)) < KEPT_BYTES
    if is_whole and len(text) <= MAX_MESSAGE_LENGTH:
        return text
    rest = f"{'' if is_whole else 'over '}{max(0, len(text) - _SENT_LENGTH):,} more characters"
    return f"{text[:_SENT_LENGTH]}\n\n(Cut here: the command printed {rest}.)"


def _start(start: bytes, secrets: Secrets) -> str:
    text: str = secrets.scrub(start.decode("utf-8-sig", errors="replace"))
    if len(start) >= KEPT_BYTES:  # drop the end: it may hold half a secret, which is not scrubbed
        text = text.encode()[:-MAX_SECRET_BYTES].decode(errors="ignore")
    return text


def _first_line(start: bytes, secrets: Secrets) -> str:
    return next(filter(None, (printable(line).strip() for line in _start(start, secrets).splitlines())), "")


def _last_lines(end: bytes, secrets: Secrets) -> list[str]:
    text = secrets.scrub(end.decode("utf-8-sig", errors="replace"))
    if len(end) >= KEPT_BYTES:  # drop the start, for the same reason
        text = text.encode()[MAX_SECRET_BYTES:].decode(errors="ignore")
    return list(filter(None, (printable(line).rstrip() for line in text.splitlines())))


def lambda_obstacles(config: JsonObject) -> list[str]:
    return ["on Lambda its command finds none of your files but those in infra/scripts/"]


CHECK = CheckType(CustomConfig, evaluate, lambda_obstacles=lambda_obstacles)
