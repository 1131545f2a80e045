"""Which channels a stored reminder may go to. Never an agent's: only the checklist can set one to work."""

from collections.abc import Sequence

from ivy_heartbeat.checklist.problems import shown_key, suggestion
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.errors import InvalidInput, Refused
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.task import MAX_CHANNELS


def checked_channels(names: Sequence[str], settings: Settings, host: Host) -> tuple[str, ...]:
    """Gives the names as the settings spell them. Raises if one of them would not get the reminder."""
    if len(names) > MAX_CHANNELS:
        raise InvalidInput(f"over the limit of {MAX_CHANNELS} channels for one reminder. Name fewer")
    usable = usable_channels(settings, host)
    if not names and not _among(settings.default_channels, usable):
        raise Refused(f"none of the default channels takes reminders. Name one of: {', '.join(usable)}")
    for name in names:
        if _among([name], usable):
            continue
        channel = settings.channel(name)
        if channel is None:
            why = f"is not set. {suggestion(name, usable, 'channels')}"
        elif channel.is_agent:
            why = "is an agent's, and only the checklist can set an agent to work. Name another"
        else:
            why = "takes no notices of kind `message`. Add that to its `kinds`, or name another"
        raise InvalidInput(f"the channel {shown_key(name)} {why}")
    return _among(names, usable)


def channels_at_delivery(names: Sequence[str], settings: Settings, host: Host) -> tuple[str, ...]:
    """Gives the named channels that still take reminders, or else the default ones, or else the terminal.

    The checklist may have changed since the reminder was set. A default channel that has a problem is kept:
    as for an alert, the notice waits until it is mended.
    """
    usable = usable_channels(settings, host)
    defaults = [name for name in settings.default_channels if name in usable or not settings.channel(name)]
    return _among(names, usable) or tuple(defaults) or ("terminal",)


def usable_channels(settings: Settings, host: Host) -> list[str]:
    """Names the channels that a stored reminder may go to."""
    built_in = ["terminal", "email"] if host.alert_topic else ["terminal"]
    return [name for name in built_in if settings.channel(name) is None] + [
        name
        for name, channel in settings.channels.items()
        if not channel.is_agent and (not channel.kinds or "message" in channel.kinds)
    ]


def _among(names: Sequence[str], usable: list[str]) -> tuple[str, ...]:
    spellings = {name.lower(): name for name in usable}
    return tuple(dict.fromkeys(spellings[name.lower()] for name in names if name.lower() in spellings))
