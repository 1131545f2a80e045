"""Which servers may be sent the password of a CalDAV account."""

import re

from ivy_heartbeat.net.hosts import ascii_host
from ivy_heartbeat.net.url import Url

# iCloud is asked at caldav.icloud.com, and keeps each account on a numbered server.
_ICLOUD = re.compile(r"https://(?:p\d+-)?caldav\.(icloud\.com(?:\.cn)?)/.*")


def may_get_password(url: Url, caldav_url: Url, trusted_hosts: list[str]) -> bool:
    if caldav_url.trusts(url):
        return True
    if drops_tls(url, caldav_url):
        return False
    home, other = _ICLOUD.fullmatch(str(caldav_url)), _ICLOUD.fullmatch(str(url))
    if home and other and home[1] == other[1]:
        return True
    hosts = [ascii_host(each).lower() for each in trusted_hosts]
    return any(url.host == each or (each.startswith("*.") and url.host.endswith(each[1:])) for each in hosts)


def drops_tls(url: Url, caldav_url: Url) -> bool:
    return caldav_url.scheme == "https" and url.scheme != "https"
