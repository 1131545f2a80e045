"""Errors whose message is written for the user, and is shown without a traceback."""

import errno
import os
import traceback
from typing import NamedTuple

_SHORTAGES = {
    errno.EMFILE: "file descriptors. Raise the limit on open files (ulimit -n)",
    errno.ENFILE: "file descriptors. Raise the system's limit on open files",
    errno.ENOMEM: "memory",
    errno.ENOBUFS: "memory",
    errno.EAGAIN: "threads or processes. Raise the limit on processes (ulimit -u)",
}


class IvyError(Exception):
    """An expected failure, as opposed to a bug."""


class InvalidInput(IvyError):
    """What the user gave is malformed or out of range."""


class FieldProblem(NamedTuple):
    path: tuple[str | int, ...]  # like ("traits", 2, "name")
    message: str  # does not name the field


class InvalidFields(InvalidInput):
    """Invalid input that also lists its problems one by one, so that a form can use its own labels."""

    def __init__(self, message: str, problems: list[FieldProblem]) -> None:
        super().__init__(message)
        self.problems = problems


class NotFound(IvyError):
    """The task or record that was asked for does not exist."""


class Refused(IvyError):
    """The request is well formed, but the present state does not allow it."""


class TooLarge(IvyError):
    """Something is over a stated limit of size."""


class OutOfResources(IvyError):
    """This process has no file descriptors, memory or threads left. It says nothing about what is checked."""


def raise_if_out_of_resources(error: BaseException) -> None:
    """Raises `OutOfResources` if that is what this error means, or an error that a library wrapped in it.

    Call it before blaming a site, a script or a file for an error.
    """
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in seen:
        if isinstance(cause, OutOfResources):
            raise cause
        number = errno.ENOMEM if isinstance(cause, MemoryError) else None
        # Only these classes: the DNS and TLS subclasses of OSError number their errors differently.
        if isinstance(cause, OSError) and type(cause) in (OSError, BlockingIOError):
            number = cause.errno
        if isinstance(cause, RuntimeError) and str(cause) == "can't start new thread":
            number = errno.EAGAIN
        if number in _SHORTAGES:
            raise OutOfResources(f"ivy-heartbeat has run out of {_SHORTAGES[number]}") from None
        seen.append(cause)
        cause = cause.__cause__ or cause.__context__


def require_free_descriptor() -> None:
    """Raises `OutOfResources` if no file can be opened now.

    DNS lookups and certificate checks do not report that: they fail as if the site were at fault.
    """
    try:
        os.close(os.open(os.devnull, os.O_RDONLY))
    except OSError as error:
        raise_if_out_of_resources(error)


def safe_text(error: BaseException) -> str:
    """Describes an error for a reply or an event. A bug gives only its class: its text may hold a secret."""
    return str(error) if isinstance(error, IvyError) else f"unexpected {type(error).__name__}"


def safe_text_with_stack(error: BaseException) -> str:
    """Describes an error for a log: a bug's class and stack, without its text.

    It is for where a secret may be about that the log's filter does not know, like a ping's token.
    """
    stack = [] if isinstance(error, IvyError) else traceback.format_tb(error.__traceback__)[-8:]
    return "\n".join([safe_text(error), "".join(stack)]).rstrip()


def aws_cause(error: Exception) -> str:
    """Gives AWS's code for a botocore error, like NoSuchKey, or the error's class if AWS did not answer."""
    reply = getattr(error, "response", None) or {}
    return str(reply.get("Error", {}).get("Code") or type(error).__name__)
