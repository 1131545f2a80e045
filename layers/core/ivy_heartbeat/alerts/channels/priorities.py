"""Turns a severity into the priority of an Apprise service."""

import re

from ivy_heartbeat.alerts.wording.parts import severity_rank
from ivy_heartbeat.model.task import Severity

# By Apprise's name for the service: the parameter of its URL, and its values from `low` to `critical`.
_PRIORITIES = {
    "ntfy": ("priority", ("low", "default", "high", "max")),
    "Gotify": ("priority", ("3", "5", "8", "10")),
    "Pushover": ("priority", ("-1", "0", "1", "2")),
    "Pushsafer": ("priority", ("-1", "0", "1", "2")),
    "Prowl": ("priority", ("-1", "0", "1", "2")),
    "Join": ("priority", ("-1", "0", "1", "2")),
    "Bark": ("level", ("passive", "active", "timeSensitive", "critical")),
    "Pager Duty": ("severity", ("info", "warning", "error", "critical")),
    # P1 is the most urgent there, though Apprise calls it "low".
    "Opsgenie": ("priority", ("p4", "p3", "p2", "p1")),
    "Jira": ("priority", ("p4", "p3", "p2", "p1")),
}


def with_priority(url: str, service_name: str, severity: Severity) -> str:
    """Adds the priority to an Apprise URL, unless the service has none or the URL sets its own."""
    if service_name not in _PRIORITIES:
        return url
    parameter, values = _PRIORITIES[service_name]
    if re.search(rf"[?&;]{parameter}=", url, re.I):
        return url
    return f"{url}{'&' if '?' in url else '?'}{parameter}={values[severity_rank(severity)]}"
