"""A persona that cannot work says so, and one that is held up loses nothing and saves nothing up."""

from ivy_heartbeat.alerts.mutes import mute
from ivy_heartbeat.model.clock import DAY
from tests.servers.model import NO, yes


def test_a_model_that_keeps_talking_nonsense_is_an_error_until_it_makes_sense(ivy):
    ivy.model.decide = "banana"
    ivy.after("1h")
    ivy.after("1d")
    assert [ivy.after(wait).status for wait in ("5m", "1d", "5m")] == ["error"] * 3
    ivy.model.decide = NO
    ivy.after("1d")
    assert ivy.after("5m").status == "ok"
    assert [post["kind"] for post in ivy.posts] == ["alert", "recovered"]


def test_a_key_that_is_not_set_is_an_error_before_any_call(ivy):
    ivy.configure(ivy.model.settings(api_key="${env:ABSENT_KEY}"))
    result = ivy.after("1m")
    assert (result.status, "ABSENT_KEY" in result.summary, ivy.model.calls) == ("error", True, [])


def test_a_muted_persona_is_not_asked(ivy):
    mute(ivy.world.board, "Personas", 2 * DAY)
    assert (ivy.after("1d").summary, ivy.model.calls) == ("Ivy: muted", [])
    assert ivy.after("1d").details["queued"] == ["Ivy"]


def test_a_yes_on_the_days_last_call_is_written_the_next_day(ivy):
    ivy.configure(ivy.model.settings(daily_call_limit=1))
    ivy.model.decide = yes()
    ivy.after("1h")
    ivy.after("2h")
    assert (len(ivy.model.calls), ivy.sent) == (1, [])
    ivy.after("1d")
    assert (len(ivy.model.calls), ivy.sent, ivy.persona.declined_count) == (2, ["Hello."], 0)
