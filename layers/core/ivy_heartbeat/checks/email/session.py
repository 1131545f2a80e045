"""A read-only IMAP session in which every wait ends with the deadline, and every answer has a size limit."""

import contextlib
import imaplib
import io
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imap_tools.errors import ImapToolsError, MailboxFolderSelectError, MailboxLoginError
from imap_tools.mailbox import BaseMailBox

from ivy_heartbeat.model.errors import IvyError, raise_if_out_of_resources
from ivy_heartbeat.net import tls
from ivy_heartbeat.net.connection import AnswerTooLong, Connection
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.errors import FetchError
from ivy_heartbeat.net.fetch import explain

MAX_ANSWER_BYTES = 4_000_000  # a search that finds half a million messages
_RESPONSE_CODE = re.compile(r"\[([A-Z-]{4,30})\]")

logger = logging.getLogger(__name__)


class MailError(IvyError):
    """The mailbox cannot be read. The message never quotes the server, which may echo the password."""

    def __init__(self, cause: str, message: str, own_words: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.own_words = own_words  # the parts of the message that quote nothing
        self.cause = cause


@dataclass(frozen=True, kw_only=True, repr=False)
class Login:
    host: str
    port: int
    user: str
    password: str
    security: str
    ca_file: Path | None

    @property
    def server(self) -> str:
        return f"{self.host}:{self.port}"


class _Client(imaplib.IMAP4):
    """imaplib's client on a `Connection`, which enforces the deadline and the size limit."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        super().__init__()

    def open(self, host: str = "", port: int = 0, timeout: float | None = None) -> None:
        self._connection.bytes_allowed = MAX_ANSWER_BYTES
        self._reader = io.BufferedReader(self._connection)

    def reopen(self) -> None:
        """Discards what arrived unencrypted, after STARTTLS, and asks for the capabilities again."""
        self._reader.detach()
        self.open()
        self.capabilities = tuple(b" ".join(self.capability()[1][-1:]).decode().upper().split())

    def read(self, size: int) -> bytes:
        if size > MAX_ANSWER_BYTES:
            raise AnswerTooLong
        return self._reader.read(size)

    def readline(self) -> bytes:
        return self._reader.readline()

    def send(self, data: Any) -> None:
        self._connection.bytes_allowed = MAX_ANSWER_BYTES
        self._connection.sendall(data)

    def shutdown(self) -> None:
        """Does nothing, because `open_folder` closes the connection."""


class Folder(BaseMailBox):
    def __init__(self, client: _Client) -> None:
        self._client = client
        super().__init__()

    def _get_mailbox_client(self) -> imaplib.IMAP4:
        return self._client


@contextlib.contextmanager
def open_folder(login: Login, name: str, deadline: Deadline) -> Iterator[Folder]:
    """Connects, logs in and opens the folder read-only. Failures of the server become `MailError`."""
    connection = Connection(deadline)
    try:
        with connection.connected(login.host, login.port):
            folder = Folder(_greet(connection, login))
            _log_in(folder, login)
            logger.debug("logged in to %s", login.server)
            try:
                folder.folder.set(name, readonly=True)
            except MailboxFolderSelectError:
                raise MailError("folder", _no_such_folder(folder, name)) from None
            yield folder
            # Log out without waiting for the reply, which a slow server could delay.
            with contextlib.suppress(OSError):
                connection.sendall(b"bye LOGOUT\r\n")
    except FetchError as error:
        raise MailError("config", str(error)) from None
    except (OSError, ValueError, AnswerTooLong, imaplib.IMAP4.error, ImapToolsError) as error:
        raise _explain(error, login, deadline) from None


def _greet(connection: Connection, login: Login) -> _Client:
    if login.security == "none":
        return _Client(connection)
    context = tls.client_context(True, login.ca_file)
    if login.security == "ssl":
        connection.start_tls(context, login.host)
        return _Client(connection)
    client = _Client(connection)
    if "STARTTLS" not in client.capabilities or client.xatom("STARTTLS")[0] != "OK":
        raise MailError("tls", f"{login.server} does not offer STARTTLS. Try 'imap_security: ssl'")
    connection.start_tls(context, login.host)
    client.reopen()
    return client


def _log_in(folder: Folder, login: Login) -> None:
    if folder.client.state == "AUTH":  # the server greeted us as logged in
        return
    offered = folder.client.capabilities
    if "LOGINDISABLED" in offered and "AUTH=PLAIN" not in offered:
        remedy = "Use 'imap_security: starttls'" if login.security == "none" else "OAuth is not supported"
        raise MailError("login", f"{login.server} takes no password on this connection. {remedy}")
    # LOGIN can carry only printable ASCII. Anything else is sent with AUTHENTICATE PLAIN.
    text = login.user + login.password
    quotable = text.isascii() and text.isprintable() and "LOGINDISABLED" not in offered
    try:
        (folder.login if quotable else folder.login_utf8)(login.user, login.password, initial_folder=None)
    except imaplib.IMAP4.abort:
        raise
    except (MailboxLoginError, imaplib.IMAP4.error) as error:
        code = _RESPONSE_CODE.search(str(error))
        refused = " refused the login"
        remedy = ". Check imap_user and imap_pass; many providers want an app password"
        message = f"{login.server}{refused}{f' ({code[1]})' if code else ''}{remedy}"
        raise MailError("login", message, own_words=(refused, remedy)) from None


def _no_such_folder(folder: Folder, name: str) -> str:
    names = ", ".join(repr(each.name) for each in folder.folder.list()[:10])
    return f"cannot open the folder {name!r}. The server has {names or 'none'}"


def _explain(error: Exception, login: Login, deadline: Deadline) -> MailError:
    raise_if_out_of_resources(error)
    hint = "Check imap_port and imap_security"
    if not deadline.remaining():
        return MailError("timeout", f"{login.server} did not finish answering within {deadline.seconds:g} s")
    if isinstance(error, OSError | UnicodeError):
        failure = explain(error, login.server, deadline)
        message = f"{failure}. {hint}" if failure.cause == "tls" else str(failure)
        return MailError(failure.cause, message, failure.own_words)
    if isinstance(error, AnswerTooLong):
        limit = f"the limit of {MAX_ANSWER_BYTES // 1_000_000} MB"
        return MailError("size", f"{login.server} sent an answer over {limit}. Lower max_age_hours")
    if isinstance(error, ImapToolsError):
        return MailError("broken", f"{login.server} refused to search or list the mail")
    return MailError("broken", f"{login.server} hung up, or did not answer in valid IMAP. {hint}")
