"""What every kind of channel is given, and how it fails."""

from ivy_heartbeat.alerts.wording import OutgoingMessage
from ivy_heartbeat.model.checklist import Channel
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.structs import Confidential
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.secrets import Secrets

# HTTP statuses that blame the message, and not the address, the login or the server.
REFUSING_STATUSES = (400, 413, 422)


class NotDelivered(IvyError):
    """The channel did not confirm that it has the message."""


class NotConnected(NotDelivered):
    """No connection to the channel could be made."""


class RefusedForGood(NotDelivered):
    """The channel blames this message, and may take others."""


class RanAndFailed(NotDelivered):
    """The channel's command was started and did not end well. It may have done part of its work."""


class SendRequest(Confidential, kw_only=True):
    message: OutgoingMessage
    channel: Channel | None  # None for the built-in terminal
    target: str  # the channel's address, with its references resolved
    proxy: str = ""  # the channel's, or else the setting, as typed
    host: Host
    secrets: Secrets
    deadline: Deadline
