"""Counts unread mail over IMAP, without changing a flag."""

import re
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, AliasChoices, Field

from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.checks.news import is_news
from ivy_heartbeat.model.addresses import Addresses
from ivy_heartbeat.model.clock import HOUR, iso
from ivy_heartbeat.model.config import CheckConfig, Editable, Secret
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.net.reach import ca_file_obstacles, is_local_url
from ivy_heartbeat.secrets import Secrets, UnresolvedReference

if TYPE_CHECKING:
    from ivy_heartbeat.checks.email.session import Login
    from ivy_heartbeat.checks.email.unread import Unread

DEFAULT_MAX_UNREAD = 10
_MAX_CAUSES = 1000


def _folder(typed: str) -> str:
    if not typed or re.search(r"[\x00-\x1f\x7f]", typed):
        raise ValueError("should be a folder's name on one line, like INBOX")
    return typed


class EmailConfig(CheckConfig):
    imap_host: str = ""
    imap_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    imap_user: str = ""
    imap_pass: Secret[str] = ""
    imap_security: Literal["ssl", "starttls", "none"] = "ssl"
    ca_file: str | None = None
    folder: Annotated[str, AfterValidator(_folder)] = "INBOX"
    senders: Editable[Addresses] = Field(
        default_factory=list, validation_alias=AliasChoices("senders", "from_filter")
    )
    max_age_hours: Editable[Annotated[float, Field(gt=0, le=1_000_000)]] = 48
    max_unread: Editable[Annotated[int, Field(ge=0)] | None] = None

    @property
    def threshold(self) -> int:
        if self.max_unread is not None:
            return self.max_unread
        return 0 if self.senders else DEFAULT_MAX_UNREAD


def evaluate(config: EmailConfig, context: CheckContext) -> Result:
    from ivy_heartbeat.checks.email.session import MailError, open_folder
    from ivy_heartbeat.checks.email.unread import find_unread

    since = max(0, context.now - round(config.max_age_hours * HOUR))
    try:
        with open_folder(_login(config, context), config.folder, context.deadline) as folder:
            unread = find_unread(folder, since, config.senders)
    except MailError as error:
        return Result.error(str(error)).because(error.cause)
    return _result(unread, config, context)


def _login(config: EmailConfig, context: CheckContext) -> "Login":
    from ivy_heartbeat.checks.email.session import Login, MailError

    values = {
        key: getattr(config, key) or _variable(key, context.secrets)
        for key in ("imap_host", "imap_user", "imap_pass")
    }
    if missing := [key for key, value in values.items() if not value]:
        place = (
            "as SSM parameters that the stack can read" if context.host.on_lambda else "in the environment"
        )
        raise MailError(
            "config",
            f"the mailbox is not set up. Add {', '.join(missing)} to the task, "
            f"or set {', '.join(missing).upper()} {place}",
        )
    host = values["imap_host"].strip()
    if "/" in host or "@" in host or host.count(":") == 1:
        raise MailError("config", "imap_host should be only a name, like imap.example.org. Use imap_port")
    # Read apart, since scrubbing a port would blot out other figures.
    port = str(config.imap_port or _variable("imap_port", Secrets(context.host))).strip()
    if port and not (port.isdecimal() and len(port) < 6 and 0 < int(port) < 65536):
        raise MailError("config", "IMAP_PORT should be a number from 1 to 65535")
    return Login(
        host=host.strip("[]"),
        port=int(port or (993 if config.imap_security == "ssl" else 143)),
        user=values["imap_user"].strip(),
        password=values["imap_pass"].rstrip("\r\n"),  # as a file or a YAML block leaves it
        security=config.imap_security,
        ca_file=context.host.path(config.ca_file) if config.ca_file else None,
    )


def _variable(key: str, secrets: Secrets) -> str:
    try:
        return str(secrets.resolve(f"${{env:{key.upper()}}}"))
    except UnresolvedReference:
        return ""


def _result(unread: "Unread", config: EmailConfig, context: CheckContext) -> Result:
    def shown(text: str, limit: int) -> str:
        return one_line(context.secrets.scrub(text), limit)

    count = len(unread.uids)
    newest = [
        {"from": shown(mail.sender, 120), "subject": shown(mail.subject, 150), "receivedAt": iso(mail.at)}
        for mail in unread.newest
    ]
    details = {"unreadCount": count, "threshold": config.threshold, "newest": newest}
    summary = f"{count} unread from listed senders" if config.senders else f"{count} unread"
    if count <= config.threshold:
        return Result.ok(summary, **details)
    if config.threshold:
        summary += f", over the limit of {config.threshold}"
    if not config.senders:
        return Result.alert(summary, **details).because("unread")
    named = [f'{shown(mail.sender, 50)} "{shown(mail.subject, 60)}"' for mail in unread.newest[:2]]
    more = [f"and {count - len(named)} more"] if count > len(named) else []
    causes = [f"{unread.uid_validity} {uid}" for uid in unread.uids[:_MAX_CAUSES]]
    # Unless the newest is news, nothing is: an older one has only moved up, or was marked unread again.
    causes = causes if is_news(causes[0], context) else causes[:1]
    return Result.alert(f"{summary}: {'; '.join(named + more)}", **details).because(*causes)


def lambda_obstacles(config: JsonObject) -> list[str]:
    obstacles = []
    host = str(config.get("imap_host", ""))
    if is_local_url(f"https://[{host}]" if host == "::1" else f"https://{host}"):
        obstacles.append("its imap_host is on this machine or its network, which Lambda cannot reach")
    if unset := [key.upper() for key in ("imap_host", "imap_user", "imap_pass") if not config.get(key)]:
        obstacles.append(
            f"it reads {', '.join(unset)} from the environment. On Lambda each must be an SSM parameter "
            "under the stack's prefix"
        )
    if config.get("imap_security") == "none":
        obstacles.append("with 'imap_security: none' its password would cross the internet unencrypted")
    return obstacles + ca_file_obstacles(config)


CHECK = CheckType(
    EmailConfig, evaluate, imports=("ivy_heartbeat.checks.email.unread",), lambda_obstacles=lambda_obstacles
)
