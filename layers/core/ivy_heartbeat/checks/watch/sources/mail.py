"""`mail`: an item for each unread message. Only the start of a message is fetched, and no flag changes."""

import email
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import Message
from functools import partial

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.email import login_for
from ivy_heartbeat.checks.email.session import Folder, open_folder
from ivy_heartbeat.checks.email.unread import Mail, fetch_mail, find_unread
from ivy_heartbeat.checks.watch.config import WatchConfig
from ivy_heartbeat.checks.watch.items import Content, Gone, Hints, Item, Listing, digest
from ivy_heartbeat.checks.watch.sources.visible_text import Document, within_nesting_limit
from ivy_heartbeat.model.clock import HOUR
from ivy_heartbeat.net.text import decode

MAX_MAIL_BYTES = 256_000
_IDENTIFYING_BYTES = 2048  # the start of the header, which has the servers' stamps
_MAX_PARTS = 20  # that are searched for the text, when attachments come first
_STUB_LENGTH = 200  # a shorter plain part may only say that the mail is in HTML


@contextmanager
def open_items(config: WatchConfig, context: CheckContext, hints: Hints) -> Iterator[Listing]:
    assert config.mail
    # Mail does not grow too old while it waits, or while the mailbox cannot be read.
    start = min(context.now, hints.behind_since or context.now)
    since = max(0, start - round(config.mail.max_age_hours * HOUR))
    with open_folder(login_for(config.mail, context), config.mail.folder, context.deadline) as folder:
        unread = find_unread(folder, since, config.mail.senders)
        keys = {uid: digest(unread.uid_validity, str(uid)) for uid in reversed(unread.uids)}
        # The alias recognises a mail after the server has renumbered the folder.
        unknown = {uid for uid, key in keys.items() if key not in hints.remembered}
        starts = fetch_mail(folder, unknown, _peek("", _IDENTIFYING_BYTES))
        aliases = {mail.uid: digest(str(mail.at), mail.header) for mail in starts}
        items = [Item(key, partial(_content, folder, uid), aliases.get(uid, "")) for uid, key in keys.items()]
        yield Listing(items, never_change=True, may_return=True)


def _content(folder: Folder, uid: int) -> Content:
    start = _fetch(folder, uid, "")
    is_cut = len(start) >= MAX_MAIL_BYTES
    text = _text_of(start)
    if is_cut and not text:
        text = _text_behind_attachments(folder, uid)
    mail = Mail(uid, 0, start.replace(b"\r\n", b"\n").partition(b"\n\n")[0])
    lines = [f"From: {mail.sender_with_name}", f"Subject: {mail.subject}", text]
    return Content(mail.subject, "\n".join(lines), is_binary=is_cut and not text)


def _text_behind_attachments(folder: Folder, uid: int) -> str:
    for number in range(1, _MAX_PARTS + 1):
        header = _fetch(folder, uid, f"{number}.MIME")
        if not header:
            break
        if email.message_from_bytes(header).get_content_maintype() not in ("text", "multipart"):
            continue
        if text := _text_of(header + _fetch(folder, uid, str(number))):
            return text
    return ""


def _fetch(folder: Folder, uid: int, section: str) -> bytes:
    for mail in fetch_mail(folder, {uid}, _peek(section, MAX_MAIL_BYTES)):
        return mail.header
    raise Gone


def _peek(section: str, size: int) -> str:
    return f"(UID INTERNALDATE BODY.PEEK[{section}]<0.{size}>)"


def _text_of(data: bytes) -> str:
    if len(data) >= MAX_MAIL_BYTES:  # base64 that was cut decodes only from whole lines
        data = data[: max(data.rfind(b"\n"), len(data) - 1000)]
    try:
        parts = [part for part in email.message_from_bytes(data).walk() if _is_body(part)]
    except RecursionError:
        return ""
    plain = "\n".join(_decoded(part) for part in parts if part.get_content_subtype() == "plain").strip()
    if len(plain) >= _STUB_LENGTH:
        return plain
    html = "\n".join(_decoded(part) for part in parts if part.get_content_subtype() == "html")
    return max(plain, Document(within_nesting_limit(html)).visible_text().strip(), key=len)


def _is_body(part: Message) -> bool:
    return part.get_content_maintype() == "text" and part.get_content_disposition() != "attachment"


def _decoded(part: Message) -> str:
    payload = part.get_payload(decode=True)
    return (
        decode(payload, f"text/plain; charset={part.get_content_charset() or ''}")
        if isinstance(payload, bytes)
        else ""
    )
