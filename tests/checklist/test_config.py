import pytest
from pydantic import ValidationError

from ivy_heartbeat.model.checklist import Mark
from tests.checklist.reading import Mail, Web


def test_a_mark_holds_on_an_optional_key():
    assert Mail.keys_marked(Mark.SECRET) == {"imap_pass", "token"}
    assert Web.keys_marked(Mark.EDITABLE) == {"expect_text"}


def test_true_is_not_a_number():
    with pytest.raises(ValidationError, match="should be a number"):
        Mail.normalize({"max_percent": True})


def test_stored_config_normalizes_to_itself():
    stored = Mail.normalize({"grace": "90s", "from_filter": "@example.org", "imap_port": "${env:PORT}"})
    assert stored == {"grace": "1m30s", "senders": ["@example.org"], "imap_port": "${env:PORT}"}
    assert Mail.normalize(stored) == stored
