"""`mail`: an item for each unread message. At most 256 KB of a message is fetched, and no flag changes."""

import email
from email.message import Message
from functools import partial

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.email import login_for
from ivy_heartbeat.checks.email.session import (
    Folder,
    Mail,
    fetch_mail,
    fetch_subjects,
    find_read,
    find_unread,
    open_folder,
)
from ivy_heartbeat.model.clock import HOUR
from ivy_heartbeat.net.text import decode
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import Content, Gone, Hints, Item, Listing, digest
from ivy_heartbeat.watches.visible_text import Document, within_nesting_limit

MAX_MAIL_BYTES = 256_000
_IDENTIFYING_BYTES = 2048  # the start of the header, which has the servers' stamps
_MAX_PARTS = 20  # that are searched for the text, when attachments come first
_STUB_LENGTH = 200  # a shorter plain part may only say that the mail is in HTML


def list_items(config: WatchConfig, context: CheckContext, hints: Hints) -> Listing:
    assert config.mail
    # Count the age from the last complete look, so that no mail grows too old before it is dealt with.
    since = max(0, min(hints.last_read_at, hints.behind_since) - round(config.mail.max_age_hours * HOUR))
    opening = open_folder(login_for(config.mail, context), config.mail.folder, context.deadline)
    folder = hints.connections.enter_context(opening)
    unread = find_unread(folder, since, config.mail.senders)
    keys = {uid: digest(unread.uid_validity, str(uid)) for uid in reversed(unread.uids)}
    # The alias recognises a mail after the server has renumbered the folder.
    unknown = {uid for uid, key in keys.items() if key not in hints.remembered}
    starts = fetch_mail(folder, unknown, _peek("", _IDENTIFYING_BYTES))
    aliases = {mail.uid: digest(str(mail.at), mail.header) for mail in starts}
    unlabelled = {uid for uid, key in keys.items() if key in hints.waiting and not hints.waiting[key]}
    subjects = fetch_subjects(folder, unknown | unlabelled)
    items = [
        Item(key, partial(_content, folder, uid), aliases.get(uid, ""), title=subjects.get(uid, ""))
        for uid, key in keys.items()
    ]
    read = find_read(folder, since) if hints.waiting.keys() - keys.values() else ()
    read_by_user = {digest(unread.uid_validity, str(uid)) for uid in read}
    return Listing(items, never_change=True, may_return=True, read_by_user=read_by_user)


def _content(folder: Folder, uid: int) -> Content:
    start = _fetch(folder, uid, "")
    is_cut = len(start) >= MAX_MAIL_BYTES
    text, goes_on = _text_of(start)
    if is_cut and not text:
        text, goes_on = _text_behind_attachments(folder, uid)
    mail = Mail(uid, 0, start.replace(b"\r\n", b"\n").partition(b"\n\n")[0])
    lines = [f"From: {mail.sender_with_name}", f"Subject: {mail.subject}", text]
    unread = f"Only the first {MAX_MAIL_BYTES // 1000} KB of its text were read." if goes_on else ""
    return Content(mail.subject, "\n".join(lines), is_binary=is_cut and not text, unread=unread)


def _text_behind_attachments(folder: Folder, uid: int) -> tuple[str, bool]:
    for number in range(1, _MAX_PARTS + 1):
        header = _fetch(folder, uid, f"{number}.MIME")
        if not header:
            break
        if email.message_from_bytes(header).get_content_maintype() not in ("text", "multipart"):
            continue
        text, goes_on = _text_of(header + _fetch(folder, uid, str(number)))
        if text:
            return text, goes_on
    return "", False


def _fetch(folder: Folder, uid: int, section: str) -> bytes:
    for mail in fetch_mail(folder, {uid}, _peek(section, MAX_MAIL_BYTES)):
        return mail.header
    raise Gone


def _peek(section: str, size: int) -> str:
    return f"(UID INTERNALDATE BODY.PEEK[{section}]<0.{size}>)"


def _text_of(data: bytes) -> tuple[str, bool]:
    """Gives the text of a message, and whether it goes on past the data."""
    is_cut = len(data) >= MAX_MAIL_BYTES
    if is_cut:  # base64 that was cut decodes only from whole lines
        data = data[: max(data.rfind(b"\n"), len(data) - 1000)]
    try:
        parts = list(email.message_from_bytes(data).walk())
    except RecursionError:
        return "", True
    bodies = {
        kind: "\n".join(
            _decoded(part) for part in parts if _is_body(part) and part.get_content_subtype() == kind
        )
        for kind in ("plain", "html")
    }
    text, kind = bodies["plain"].strip(), "plain"
    if len(text) < _STUB_LENGTH:
        visible = Document(within_nesting_limit(bodies["html"])).visible_text().strip()
        text, kind = (visible, "html") if len(visible) > len(text) else (text, kind)
    return text, is_cut and _is_body(parts[-1]) and parts[-1].get_content_subtype() == kind


def _is_body(part: Message) -> bool:
    return part.get_content_maintype() == "text" and part.get_content_disposition() != "attachment"


def _decoded(part: Message) -> str:
    payload = part.get_payload(decode=True)
    content_type = f"text/plain; charset={part.get_content_charset() or ''}"
    return decode(payload, content_type) if isinstance(payload, bytes) else ""
