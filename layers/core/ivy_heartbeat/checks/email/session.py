"""Opens an IMAP folder read-only, and finds mail in it.

Every wait ends with the deadline, and every answer has a size limit.
"""

import contextlib
import imaplib
import io
import logging
import re
from collections.abc import Iterator
from datetime import date, timedelta
from email.policy import default as email_policy
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

from imap_tools.errors import ImapToolsError, MailboxFetchError, MailboxFolderSelectError, MailboxLoginError
from imap_tools.mailbox import BaseMailBox
from imap_tools.query import AND, OR
from imap_tools.utils import check_command_status

from ivy_heartbeat.model.clock import HOUR, to_datetime, to_millis
from ivy_heartbeat.model.config import is_listed
from ivy_heartbeat.model.errors import IvyError, raise_if_out_of_resources
from ivy_heartbeat.model.record import Confidential, Frozen, batches
from ivy_heartbeat.model.text import caseless
from ivy_heartbeat.net import sockets, tls
from ivy_heartbeat.net.addresses import look_up
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.errors import FetchError
from ivy_heartbeat.net.text import codec_for

MAX_ANSWER_BYTES = 4_000_000  # a search that finds half a million messages
_RESPONSE_CODE = re.compile(r"\[([A-Z-]{4,30})\]")
_BUSY = ("UNAVAILABLE", "INUSE", "LIMIT", "SERVERBUG")  # of RFC 5530; they do not blame the password

NEWEST = 5
_BATCH = 500  # keeps a command under the 8,000 bytes that servers are asked to accept
_SENDERS_PER_SEARCH = 15
_DATE = "(UID INTERNALDATE)"
_HEADERS = "(UID INTERNALDATE BODY.PEEK[HEADER.FIELDS ({})]<0.4096>)"
_UID = re.compile(rb"\bUID (\d+)", re.IGNORECASE)
_RECEIVED = re.compile(rb'INTERNALDATE " ?(\d+)-(\w+)-([^"]+)"', re.IGNORECASE)
# The charset's name in an encoded word, like =?utf-8?Q?Hello?=
_CHARSET = re.compile(r"(?<==\?)([\w.:-]{1,40})(?=(?:\*[\w-]{1,20})?\?[bq]\?)", re.IGNORECASE)
_QUOTED_OR_COMMENT = re.compile(r'(?<!\\)(?:"(?:[^"\\]|\\.)*"|\((?:[^()\\]|\\.)*\))')

logger = logging.getLogger(__name__)


class MailError(IvyError):
    """The mailbox cannot be read. The message never quotes the server, which may echo the password."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class Login(Confidential, kw_only=True):
    host: str
    port: int
    user: str
    password: str
    security: str
    ca_file: Path | None

    @property
    def server(self) -> str:
        return f"{self.host}:{self.port}"


class AnswerTooLong(Exception):
    """The server sent more than `MAX_ANSWER_BYTES` in answer to one command."""


class _Answers(io.RawIOBase):
    """What the server sends, as a file that refuses to go past the size limit."""

    def __init__(self, stream: sockets.Stream) -> None:
        self.bytes_allowed = MAX_ANSWER_BYTES
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.bytes_allowed <= 0:
            raise AnswerTooLong
        data = self._stream.receive(len(buffer))
        buffer[: len(data)] = data
        self.bytes_allowed -= len(data)
        return len(data)


class _Client(imaplib.IMAP4):
    """imaplib's client on a stream that ends with the deadline, and with a size limit on each answer."""

    def __init__(self, stream: sockets.Stream) -> None:
        self._stream = stream
        super().__init__()

    def open(self, host: str = "", port: int = 0, timeout: float | None = None) -> None:
        self._answers = _Answers(self._stream)
        self._reader = io.BufferedReader(self._answers)

    def reopen(self) -> None:
        """Discards what arrived unencrypted, after STARTTLS, and asks for the capabilities again."""
        self.open()
        self.capabilities = tuple(b" ".join(self.capability()[1][-1:]).decode().upper().split())

    def read(self, size: int) -> bytes:
        if size > MAX_ANSWER_BYTES:
            raise AnswerTooLong
        return self._reader.read(size)

    def readline(self) -> bytes:
        return self._reader.readline()

    def send(self, data: Any) -> None:
        self._answers.bytes_allowed = MAX_ANSWER_BYTES
        self._stream.send(data)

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
    try:
        with sockets.connect(look_up(login.host, login.port, deadline), deadline) as stream:
            folder = Folder(_greet(stream, login))
            _log_in(folder, login)
            logger.debug("logged in to %s", login.server)
            _select(folder, name)
            yield folder
            # Log out without waiting for the reply, which a slow server could delay.
            with contextlib.suppress(OSError):
                stream.send(b"bye LOGOUT\r\n")
    except FetchError as error:
        raise MailError("config", str(error)) from None
    except (OSError, ValueError, AnswerTooLong, imaplib.IMAP4.error, ImapToolsError) as error:
        raise _explain(error, login, deadline) from None


def _greet(stream: sockets.Stream, login: Login) -> _Client:
    if login.security == "none":
        return _Client(stream)
    context = tls.client_context(True, login.ca_file)
    if login.security == "ssl":
        stream.start_tls(context, login.host)
        return _Client(stream)
    client = _Client(stream)
    if "STARTTLS" not in client.capabilities or client.xatom("STARTTLS")[0] != "OK":
        raise MailError("tls", f"{login.server} does not offer STARTTLS. Try 'imap_security: ssl'")
    stream.start_tls(context, login.host)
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
        if code and code[1] in _BUSY:
            raise MailError("status", f"{login.server} cannot take a login now ({code[1]})") from None
        refused = f"{login.server} refused the login" + (f" ({code[1]})" if code else "")
        remedy = "Check imap_user and imap_pass; many providers want an app password"
        raise MailError("login", f"{refused}. {remedy}") from None


def _select(folder: Folder, name: str) -> None:
    """Opens the folder with that name, or else the only one whose name looks the same to a person."""
    announces_id = "ID" in folder.client.capabilities
    if announces_id:
        _identify(folder)
    if _try_to_select(folder, name):
        return
    if not announces_id:  # some announce it only after the login
        _identify(folder)
    names = [each.name for each in folder.folder.list()]
    alike = [name] if name in names else [each for each in names if caseless(each) == caseless(name)]
    if len(alike) != 1:
        there = ", ".join(map(repr, (alike or names)[:10])) or "none"
        raise MailError("folder", f"cannot open the folder {name!r}. The server has {there}")
    if not _try_to_select(folder, alike[0]):
        raise MailError(
            "folder",
            f"the server has the folder {name!r}, but refuses to open it. Check that it holds mail, "
            "and that the account allows IMAP",
        )


def _try_to_select(folder: Folder, name: str) -> bool:
    try:
        folder.folder.set(name, readonly=True)
    except imaplib.IMAP4.abort:
        raise
    except (MailboxFolderSelectError, imaplib.IMAP4.error):
        return False
    return True


def _identify(folder: Folder) -> None:
    """Gives the server this program's name (RFC 2971). Some, like 163.com, open no folder without it."""
    try:
        folder.client.xatom("ID", '("name" "ivy-heartbeat")')
    except imaplib.IMAP4.abort:
        raise
    except imaplib.IMAP4.error:
        logger.debug("the server does not take the ID command")


def _explain(error: Exception, login: Login, deadline: Deadline) -> MailError:
    raise_if_out_of_resources(error)
    hint = "Check imap_port and imap_security"
    if not deadline.remaining():
        return MailError("timeout", f"{login.server} did not finish answering within {deadline.seconds:g} s")
    if isinstance(error, OSError):
        failure = sockets.explain(error, login.server, deadline)
        message = f"{failure}. {hint}" if failure.cause == "tls" else str(failure)
        return MailError(failure.cause, message)
    if isinstance(error, AnswerTooLong):
        limit = f"the limit of {MAX_ANSWER_BYTES // 1_000_000} MB"
        return MailError("size", f"{login.server} sent an answer over {limit}. Lower max_age_hours")
    if isinstance(error, ImapToolsError):
        return MailError("broken", f"{login.server} refused to search or list the mail")
    return MailError("broken", f"{login.server} hung up, or did not answer in valid IMAP. {hint}")


class Mail(Frozen):
    uid: int
    at: int
    header: bytes

    @property
    def addresses(self) -> list[str]:
        """Gives the addresses in From. The display name is ignored, since it can imitate any address."""
        bare = _QUOTED_OR_COMMENT.sub(" ", self._field("from"))
        bracketed = re.findall(r"<([^<>]*)>", bare)
        return [part.strip() for part in bracketed or bare.split(",") if "@" in part]

    @property
    def sender(self) -> str:
        return next(iter(self.addresses), "") or _decoded(self._field("from")) or "(no sender)"

    @property
    def sender_with_name(self) -> str:
        """Gives the address first, since the display name can imitate any address."""
        name = _decoded(self._field("from").rpartition("<")[0]).strip('" ')
        return f"{self.sender} ({name})" if name and self.addresses else self.sender

    @property
    def subject(self) -> str:
        return _decoded(self._field("subject")) or "(no subject)"

    def _field(self, name: str) -> str:
        found = re.search(rf"(?im)^{name} *:(.*(?:\n[ \t].*)*)", self.header.decode(errors="replace"))
        return " ".join(found[1].split()) if found else ""


class Unread(Frozen):
    uid_validity: str
    uids: list[int]  # the last to arrive comes first
    newest: list[Mail]


def find_unread(folder: Folder, since: int, senders: list[str]) -> Unread:
    """Finds the unread mail received from `since` on, from the senders if any are listed."""
    validity = folder.client.response("UIDVALIDITY")[1][-1] or b""
    # A server searches by whole days, in a zone that we do not know.
    first_day = to_datetime(since - 12 * HOUR).date()
    if senders:
        # The server matches any part of the header, so each mail that it finds is checked here.
        found = fetch_mail(folder, _search(folder, first_day, senders), _HEADERS.format("FROM"))
        uids = {
            mail.uid
            for mail in found
            if mail.at >= since and any(is_listed(address, senders) for address in mail.addresses)
        }
    else:
        # Only mail from the days around the age limit needs its exact time fetched.
        maybe = _search(folder, first_day, [])
        surely = _search(folder, to_datetime(since + 14 * HOUR).date() + timedelta(days=1), [])
        uids = surely | {mail.uid for mail in fetch_mail(folder, maybe - surely, _DATE) if mail.at >= since}
    ordered = sorted(uids, reverse=True)
    newest = fetch_mail(folder, set(ordered[:NEWEST]), _HEADERS.format("FROM SUBJECT"))
    return Unread(validity.decode(errors="replace"), ordered, sorted(newest, key=lambda mail: -mail.uid))


def find_read(folder: Folder, since: int) -> list[int]:
    """Finds the mail that has been read, among that received from about `since` on."""
    search = AND(seen=True, date_gte=to_datetime(since - 12 * HOUR).date())
    return list(map(int, folder.uids(search, charset=None)))


def fetch_subjects(folder: Folder, uids: set[int]) -> dict[int, str]:
    return {mail.uid: mail.subject for mail in fetch_mail(folder, uids, _HEADERS.format("SUBJECT"))}


def _search(folder: Folder, first_day: date, senders: list[str]) -> set[int]:
    unread = AND(seen=False, deleted=False, date_gte=first_day)
    # Without its @, a domain is also found by servers that match whole words.
    texts = [sender.removeprefix("@") for sender in senders]
    searches = [AND(unread, OR(from_=group)) for group in batches(texts, _SENDERS_PER_SEARCH)]
    return {int(uid) for search in searches or [unread] for uid in folder.uids(search, charset=None)}


def fetch_mail(folder: Folder, uids: set[int], items: str) -> Iterator[Mail]:
    """Fetches these items of each message. One that was deleted since the search is left out."""
    for batch in batches(sorted(uids), _BATCH):
        reply = folder.client.uid("FETCH", ",".join(map(str, batch)), items)
        check_command_status(reply, MailboxFetchError)
        for attributes, header in _messages(reply[1]):
            uid, received = _UID.search(attributes), _RECEIVED.search(attributes)
            if received and uid and int(uid[1]) in uids:
                moment = parsedate_to_datetime(
                    b" ".join(received.groups()).decode().replace("-0000", "+0000")
                )
                yield Mail(int(uid[1]), to_millis(moment), header)
            elif header or b"FLAGS" not in attributes.upper():  # else another client changed a flag
                raise ValueError("not the message that was asked for")


def _messages(parts: list[bytes | tuple[bytes, bytes] | None]) -> Iterator[tuple[bytes, bytes]]:
    """Gives each message's attributes and header. imaplib splits the attributes around the header."""
    before = header = b""
    for part in parts:
        if isinstance(part, tuple):
            before, header = before + part[0], part[1]
        elif part:
            yield before + part, header
            before = header = b""


def _decoded(text: str) -> str:
    # Python lacks some of the charset names that mail programs write, and reads others too narrowly.
    text = _CHARSET.sub(lambda found: codec_for(found[1]) or found[1], text)
    try:
        return str(email_policy.header_factory("subject", text)).strip()
    except (ValueError, LookupError):
        return text
