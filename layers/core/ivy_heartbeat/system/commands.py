"""Runs the checklist's commands: puts references into them safely, and ends them at their deadline."""

import contextlib
import os
import re
import select
import selectors
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from msgspec import Struct, field

from ivy_heartbeat.model.checklist import REFERENCE
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.system.secrets import Secrets

_ARITHMETIC = "(("
_HERE_DOCUMENT = re.compile(r"""<<(-?)[ \t]*((?:'[^']*'|"[^"]*"|[^\s;&|<>()])+)""")
_COMMENT = re.compile(r"(?<![^\s;&|(])#[^\n]*")
_TOKEN = re.compile(r"\\.|\$?\(\(|\$\(|<<<|.", re.DOTALL)

# Processes start one at a time: starting takes seven file descriptors, while a running one holds two.
_starting = threading.Lock()


NOT_ALLOWED = "commands are not allowed here. Deploy with the stack parameter AllowCommands=true"

_OUR_OWN = ("IVY_API_TOKEN", "PYDANTIC_DISABLE_PLUGINS")  # variables that a command does not inherit

# The second `read` returns only when the pipe closes, which the system does however its writer ends.
_WATCHDOG_SCRIPT = 'read group || exit; read nothing; kill -s KILL -- "-$group"'

# How soon an exit is noticed while a child that was left behind keeps the pipes open.
_POLL_SECONDS = 0.05
_READ_BYTES = 64 * 1024


def invocation(
    command: str | Sequence[str], host: Host, secrets: Secrets
) -> tuple[list[str], dict[str, str]]:
    """Gives the arguments and the environment for a shell line or a list, with references resolved."""
    environ = {name: value for name, value in host.environ.items() if name not in _OUR_OWN}
    if isinstance(command, str):
        line, variables = with_variables(command, secrets.resolve)
        return ["/bin/sh", "-c", line], environ | variables
    program, *rest = secrets.resolve(list(command))
    return [str(host.path(program)) if program.startswith("~/") else program, *rest], environ


def with_variables(line: str, resolve: Callable[[str], str]) -> tuple[str, dict[str, str]]:
    """Gives the line with variables in place of references, and the values of those variables.

    The shell never reads a variable's value as code. The line is parsed only far enough to know how each
    variable must be quoted to stay one word.
    """
    if not REFERENCE.search(line):
        return line, {}
    rewriter = _Rewriter(line, resolve)
    return rewriter.rewrite(), rewriter.variables


class _Rewriter:
    def __init__(self, line: str, resolve: Callable[[str], str]) -> None:
        self.variables: dict[str, str] = {}
        self._line = line
        self._resolve = resolve
        self._at = 0
        self._open = [""]  # the quotes and brackets that we are inside, innermost last
        self._pending_documents: list[re.Match[str]] = []  # here-documents that start on the next line

    def rewrite(self) -> str:
        pieces = []
        while self._at < len(self._line):
            pieces.append(self._next_piece())
        return "".join(pieces)

    def _next_piece(self) -> str:
        inside = self._open[-1]
        if reference := self._take(REFERENCE):
            variable = self._variable(reference)
            return {'"': variable, _ARITHMETIC: variable, "'": f"'\"{variable}\"'"}.get(
                inside, f'"{variable}"'
            )
        if inside == "'":
            character = self._line[self._at]
            self._at += 1
            if character == "'":
                self._open.pop()
            return character
        in_command = inside not in ('"', _ARITHMETIC)
        if in_command and (comment := self._take(_COMMENT)):
            return comment[0]
        if in_command and (announcement := self._take(_HERE_DOCUMENT)):
            self._pending_documents.append(announcement)
            return announcement[0]
        token = self._take(_TOKEN)
        assert token
        if in_command and token[0] == "\n":
            documents, self._pending_documents = self._pending_documents, []
            return "\n" + "".join(map(self._here_document, documents))
        self._track_nesting(token[0], inside)
        return token[0]

    def _track_nesting(self, token: str, inside: str) -> None:
        if (token == inside and token in ('"', "`")) or (token == ")" and inside in ("(", _ARITHMETIC)):
            self._open.pop()
        elif token == "$((" or (token == "((" and inside != '"'):
            self._open += [_ARITHMETIC, _ARITHMETIC]
        elif token == "(" and inside == _ARITHMETIC:
            self._open.append(_ARITHMETIC)
        elif token in ("$(", "`") or (token in ("(", "'", '"') and inside != '"'):
            self._open.append(token[-1])

    def _here_document(self, announcement: re.Match[str]) -> str:
        word = re.sub(r"""['"\\]""", "", announcement[2])
        indent = r"\t*" if announcement[1] else ""
        document = self._take(
            re.compile(rf".*?(?:^{indent}{re.escape(word)}$\n?|\Z)", re.DOTALL | re.MULTILINE)
        )
        assert document
        if word != announcement[2] and REFERENCE.search(document[0]):
            raise InvalidInput(
                f"a reference cannot stand in a quoted here-document. Write <<{word} without quotes"
            )
        in_arithmetic = "$((" in document[0]
        return REFERENCE.sub(lambda reference: self._variable(reference, in_arithmetic), document[0])

    def _variable(self, reference: re.Match[str], in_arithmetic: bool = False) -> str:
        value = self._resolve(reference[0])
        # In arithmetic, bash runs commands that it finds in a variable's value.
        if (in_arithmetic or _ARITHMETIC in self._open) and not re.fullmatch(r"-?[0-9]+", value):
            raise InvalidInput(f"{reference[0]} is used in shell arithmetic, so it must be a whole number")
        name = f"IVY_REFERENCE_{len(self.variables) + 1}"
        self.variables[name] = value
        return f"${{{name}}}"

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._line, self._at):
            self._at = found.end()
        return found


class Watchdog:
    """A small process that kills a process group if this process dies inside the `with` block.

    A command runs in a session of its own, so it would otherwise live on with nothing to enforce its timeout.
    """

    is_watching = False

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG_SCRIPT],
            bufsize=0,
            env={},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # so that Ctrl-C does not reach it
        )
        return self

    def watch(self, group: int) -> None:
        assert self._process.stdin
        self.is_watching = True
        self._process.stdin.write(b"%d\n" % group)

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()


class Ended(NamedTuple):
    status: int | None  # None at the deadline; minus the signal's number if one ended it
    stdout: bytes
    stderr: bytes
    # The last bytes of each. Of a short output, they are the same as the first.
    stdout_end: bytes = b""
    stderr_end: bytes = b""


class _Output(Struct):
    start: bytearray = field(default_factory=bytearray)
    end: bytearray = field(default_factory=bytearray)


def run(
    arguments: list[str],
    folder: Path,
    environ: Mapping[str, str],
    deadline: Deadline,
    keep: int,
    *,
    stdin: bytes = b"",
    on_start: Callable[[int], object] = lambda group: None,
) -> Ended:
    """Runs the command, and kills its process group at the deadline. Keeps `keep` bytes of each output.

    `on_start` is given the id of the process group as soon as the command runs.
    """
    with _starting:
        if not deadline.remaining():
            return Ended(None, b"", b"")
        process = subprocess.Popen(
            arguments,
            cwd=folder,
            env=environ,
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def kill_group() -> None:
        if process.returncode is None:  # once it has been waited for, another process may get its id
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

    with process, deadline.stopping(kill_group):
        try:
            on_start(process.pid)
            stdout, stderr = _collect(process, deadline, keep, stdin)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(deadline.remaining())
        finally:
            kill_group()
    timed_out = process.returncode == -signal.SIGKILL and not deadline.remaining()
    status = None if timed_out else process.returncode
    return Ended(status, bytes(stdout.start), bytes(stderr.start), bytes(stdout.end), bytes(stderr.end))


def _collect(
    process: "subprocess.Popen[bytes]", deadline: Deadline, keep: int, stdin: bytes
) -> tuple[_Output, _Output]:
    """Writes standard input and reads both outputs, until the process exits or the deadline passes."""
    assert process.stdout and process.stderr
    outputs = _Output(), _Output()
    with selectors.PollSelector() as pipes:  # poll needs no descriptor, and has no limit on their numbers
        pipes.register(process.stdout, selectors.EVENT_READ, outputs[0])
        pipes.register(process.stderr, selectors.EVENT_READ, outputs[1])
        if process.stdin:
            pipes.register(process.stdin, selectors.EVENT_WRITE, bytearray(stdin))
        while pipes.get_map() and deadline.remaining():
            exited = process.poll() is not None
            kept_more = False
            for pipe, _ in pipes.select(0 if exited else min(_POLL_SECONDS, deadline.remaining())):
                if process.stdin and pipe.fileobj is process.stdin:
                    if _write_some(pipe.fd, pipe.data):
                        pipes.unregister(process.stdin)
                        process.stdin.close()
                    continue
                piece = os.read(pipe.fd, _READ_BYTES)
                if not piece:
                    pipes.unregister(pipe.fileobj)
                elif room := keep - len(pipe.data.start):
                    pipe.data.start.extend(piece[:room])
                    kept_more = True
                pipe.data.end.extend(piece)
                del pipe.data.end[:-keep]
            if exited and not kept_more:
                break
    return outputs


def _write_some(descriptor: int, unsent: bytearray) -> bool:
    """Writes as much as cannot block, and removes it from `unsent`. True when there is no more to write."""
    try:
        del unsent[: os.write(descriptor, unsent[: select.PIPE_BUF])]
    except BrokenPipeError:  # the command does not read its input
        return True
    return not unsent
