"""Finds the unread mail that counts. The server searches; only dates and two headers are fetched."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from email.policy import default as email_policy
from email.utils import parsedate_to_datetime

from imap_tools.errors import MailboxFetchError
from imap_tools.query import AND, OR
from imap_tools.utils import check_command_status

from ivy_heartbeat.checks.email.session import Folder
from ivy_heartbeat.model.addresses import is_listed
from ivy_heartbeat.model.batches import batches
from ivy_heartbeat.model.clock import HOUR, to_datetime, to_millis
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.net.text import codec_for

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
    searches = [AND(unread, OR(from_=list(group))) for group in batches(texts, _SENDERS_PER_SEARCH)] or [
        unread
    ]
    return {int(uid) for search in searches for uid in folder.uids(search, charset=None)}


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
