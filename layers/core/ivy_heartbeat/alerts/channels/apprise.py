"""Sends to mail, push and chat services, through Apprise."""

import logging
import re
import sys
import threading

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from ivy_heartbeat.alerts.channels.base import NotDelivered, SendRequest
from ivy_heartbeat.model.text import shorten

_MAX_BYTES = 3800  # ntfy turns more than 4,096 into an attachment
_MAX_MAIL_BYTES = 20_000
# The @ or ! of a mention such as @everyone, <@123> or <!channel>, but not the @ of a mail address.
_MENTION = re.compile(r"(?<!\w)@(?=[\w&!])|@(?=everyone|here)|!(?=\w)", re.I)
_ZERO_WIDTH_SPACE = "\u200b"


class _FirstWarning(logging.Handler):
    """Keeps the first warning that Apprise logs on each thread.

    Apprise says why it failed only in its log. That log may hold secrets, so it goes nowhere else.
    """

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.of_this_thread = threading.local()

    def emit(self, record: logging.LogRecord) -> None:
        cause = sys.exception()  # Apprise logs while it handles an exception, but does not name it
        while cause and cause.__context__:
            cause = cause.__context__
        warning = f"{record.getMessage()} ({cause})" if cause else record.getMessage()
        vars(self.of_this_thread).setdefault("first", warning.rstrip("."))

    def take(self) -> str:
        return str(vars(self.of_this_thread).pop("first", "it gave no reason"))


_first_warning = _FirstWarning()
logging.getLogger("apprise").addHandler(_first_warning)
logging.getLogger("apprise").propagate = False


def send(request: SendRequest) -> None:
    # Any part of such a URL can be a token, even the one in the place of a host.
    request.secrets.protect(re.split(r"[:/@?&=#,]", request.target.partition("://")[2]))
    # With a timeout of its own, Apprise would send on a thread that the process waits for when it exits.
    asset = AppriseAsset(
        app_id="ivy-heartbeat", app_desc="ivy-heartbeat", async_mode=False, service_timeout=0
    )
    service = Apprise.instantiate(request.target, asset=asset)
    if service is None:
        raise NotDelivered(f"Apprise cannot use this URL: {_first_warning.take()}")

    message = request.message
    if request.target.lower().startswith("mailto"):
        title, body = message.title, message.body(_MAX_MAIL_BYTES)
    else:
        title = _without_mentions(message.title)
        # A service without titles gets the title at the top of the body.
        room = min(_MAX_BYTES, max(service.body_maxlen - len(title) - 10, service.body_maxlen // 2))
        body = shorten(_without_mentions(message.body(room)), room)
    sent = Apprise(service, asset=asset).notify(
        body, title, notify_type=NotifyType(message.tone), body_format=NotifyFormat.TEXT
    )
    if not sent:
        raise NotDelivered(f"Apprise could not send: {_first_warning.take()}")


def _without_mentions(text: str) -> str:
    """Breaks each mention with an invisible space, so that a check's output cannot ping a whole chat."""
    return _MENTION.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)
