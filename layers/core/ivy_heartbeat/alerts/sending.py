"""Finds a channel by its name, and sends one message on it within a deadline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ivy_heartbeat.alerts.channels.base import NotDelivered, RanAndFailed, RefusedForGood, SendRequest
from ivy_heartbeat.alerts.wording import OutgoingMessage
from ivy_heartbeat.model.checklist import Channel, Settings
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.job import Notice
from ivy_heartbeat.model.lazy import load
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.secrets import Secrets

SEND_SECONDS = 20.0  # well within a queue's lease


@dataclass(frozen=True)
class SendFailure:
    """Why a message was not delivered. Unless one of the flags is set, another try may help."""

    reason: str  # with no secret in it
    refused: bool = False  # the channel will never take this message as it is, though it may take others
    has_run: bool = False  # the channel's command was started, and must not be started again


@dataclass(frozen=True)
class Sender:
    name: str
    settings: Settings
    host: Host

    @property
    def kind(self) -> str | None:
        """The name of the channel's module in `channels`, or None if the channel is not set."""
        if self._channel:
            return self._channel.kind
        return "terminal" if self.name.lower() == "terminal" else None

    def bundles(self, notices: Sequence[Notice]) -> Iterator[list[Notice]]:
        """Groups notices into messages. What a persona wrote is always a message of its own."""
        together = self.kind not in ("terminal", "webhook")
        if together and (about_tasks := [notice for notice in notices if notice.kind != "message"]):
            yield about_tasks
        yield from ([notice] for notice in notices if not together or notice.kind == "message")

    def send(self, notices: Sequence[Notice], now: int, seconds: float = SEND_SECONDS) -> SendFailure | None:
        """Sends the notices as one message. Gives None, or why it failed.

        A bug in the channel's code is raised, so that it is not taken for an outage of the channel.
        """
        if self.kind is None:
            return SendFailure(
                f"the channel '{self.name}' is not set, or has a problem. See `ivy-heartbeat validate`"
            )
        message, deadline = OutgoingMessage(notices, now, self.settings.timezone), Deadline(seconds)
        try:  # neither Apprise nor boto3 can be given one limit for the whole send
            return deadline.run(lambda: self._send_now(message, deadline))
        except TimeoutError:
            deadline.expire()
            return SendFailure(f"no answer within {seconds:.0f} s")
        except IvyError as error:  # such as no thread to send on
            return SendFailure(str(error))

    @property
    def _channel(self) -> Channel | None:
        if channel := self.settings.channel(self.name):
            return channel
        if self.name.lower() == "email" and self.host.alert_topic:
            return Channel(kind="sns", target=self.host.alert_topic)
        return None

    def _send_now(self, message: OutgoingMessage, deadline: Deadline) -> SendFailure | None:
        secrets = Secrets(self.host, deadline)
        try:
            target = secrets.resolve(self._channel.target).strip() if self._channel else ""
            secrets.protect(target)
            channel = load(f"{__package__}.channels.{self.kind}")
            if not deadline.remaining():  # the caller has stopped waiting, and will send it again
                raise NotDelivered("out of time")
            channel.send(
                SendRequest(
                    message=message, target=target, host=self.host, secrets=secrets, deadline=deadline
                )
            )
        except IvyError as error:
            return SendFailure(
                one_line(secrets.scrub(str(error))),
                refused=isinstance(error, RefusedForGood),
                has_run=isinstance(error, RanAndFailed),
            )
        return None
