import pytest

from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.fetch import FetchError, Request, fetch
from tests.servers.http import Reply

HEAD = b"HTTP/1.1 200 OK\r\n"


def get(url, **options):
    return fetch(Request(url, **options), Deadline(30))


def failure(url, deadline=None, **options):
    with pytest.raises(FetchError) as caught:
        fetch(Request(url, **options), deadline or Deadline(30))
    return caught.value


def moved(location, status=302, **headers):
    return Reply(status, headers={"Location": location, **headers})
