from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from ivy_heartbeat.beat.sanitize import _bounded, _plain, sanitize
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.system.secrets import Secrets

PIECES = [
    "a",
    " ",
    "hunter-2",
    "hunt",
    "er-2",
    "\x1b[0m",
    "\n",
    "😀" * 400,
    "http://me:pw@host",
    "?token=t",
    "://",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
VALUES = TEXTS | st.integers() | st.none() | st.booleans() | st.floats() | st.lists(TEXTS, max_size=2)


@given(st.lists(st.dictionaries(TEXTS | st.integers(), VALUES, max_size=2), min_size=10), st.booleans())
def test_the_quick_test_of_details_passes_only_what_cleaning_would_leave_alone(cases, has_secret):
    secrets = Secrets(Host(environ={}, folder=Path(), aws=None))
    secrets.protect("hunter-2" if has_secret else "")
    for details in cases:
        cleaned = _bounded(_plain(details, secrets, 6))
        assert sanitize(Result("ok", "fine", details), secrets).details == cleaned
