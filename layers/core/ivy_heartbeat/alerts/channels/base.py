"""What every kind of channel is given, and how it fails."""

from dataclasses import dataclass

from ivy_heartbeat.alerts.wording import OutgoingMessage
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.secrets import Secrets


class NotDelivered(IvyError):
    """The channel did not confirm that it has the message."""


@dataclass(frozen=True, kw_only=True, repr=False)
class SendRequest:
    message: OutgoingMessage
    target: str  # with its references resolved
    host: Host
    secrets: Secrets
    deadline: Deadline
