"""Says which notices a channel takes, from its definition in the settings. Pure."""

import hashlib
from dataclasses import astuple
from typing import get_args

from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.job import Notice
from ivy_heartbeat.model.task import Severity

_SEVERITIES = get_args(Severity)  # lowest first


def accepts(channel_name: str, settings: Settings, notice: Notice) -> bool:
    """Whether the channel takes this notice, going by `kinds`, `min_severity` and the rule for agents.

    A channel that is built in or not set takes everything.
    """
    return why_not_accepted(channel_name, settings, notice) is None


def why_not_accepted(channel_name: str, settings: Settings, notice: Notice) -> str | None:
    """The reason why the channel does not take this notice, or None if it does."""
    channel = settings.channel(channel_name)
    if channel is None:
        return None
    if channel.is_agent and (not notice.instruction or notice.persona_id):
        return "an agent's channel takes only notices of tasks that have an instruction"
    if channel.kinds and notice.kind not in channel.kinds:
        return f"the channel's kinds do not include {notice.kind}"
    is_below = _SEVERITIES.index(notice.severity) < _SEVERITIES.index(channel.min_severity)
    if is_below and notice.kind != "message":
        return f"the channel's min_severity is {channel.min_severity}"
    return None


def is_agent_channel(channel_name: str, settings: Settings) -> bool:
    """Whether a notice on this channel sets an agent to work."""
    channel = settings.channel(channel_name)
    return channel is not None and channel.is_agent


def channel_digest(channel_name: str, settings: Settings) -> str:
    """A short text that changes when the channel's definition does. Empty if the settings have none."""
    channel = settings.channel(channel_name)
    return hashlib.blake2s(ascii(astuple(channel)).encode(), digest_size=8).hexdigest() if channel else ""
