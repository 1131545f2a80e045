import pytest

from ivy_heartbeat.app.operations.task_edits import edit_task, run_now
from ivy_heartbeat.model.errors import InvalidInput
from tests.support import at


def bins(message="Bins out", **keys):
    return {"Bins": {"type": "reminder", "message": message, **keys}}


def test_a_cron_reminder_is_one_message_in_the_tick_of_its_minute(either_timed):
    timed = either_timed
    timed.write(bins(cron="0 19 * * tue"))
    assert timed.sent() == timed.sent("18:59:59") == []
    (notice,) = timed.notices("19:00:41")
    assert (notice["kind"], notice["check"], notice["message"]) == ("message", "Bins", "Bins out")
    assert timed.sent("19:00:59") == timed.sent("19:01") == []
    assert timed.sent("2026-02-10T19:00") == ["Bins out"]


def test_an_interval_counts_from_loading_and_edits_neither_send_it_nor_move_it(timed):
    timed.write(bins(interval="2h"))
    assert timed.sent("09:00:30") == []
    timed.write(bins("Edited", interval="2h"))
    assert timed.sent("10:00") == []
    assert timed.sent("11:00") == ["Edited"]
    timed.write(bins("Again", interval="2h", severity="low"))
    assert timed.sent("11:00:30") == timed.sent("12:59") == []
    assert timed.sent("13:00") == ["Again"]


def test_a_new_schedule_counts_from_the_edit(timed):
    timed.write(bins(cron="0 9 * * tue"))
    assert timed.sent("09:00:05") == ["Bins out"]
    timed.write(bins(cron="0 9 * * tue,thu"))
    assert timed.sent("09:00:35") == []
    timed.write(bins(cron="0 9 * * wed"))
    assert timed.sent("2026-02-04T12:00") == []
    assert timed.sent("2026-02-11T09:00") == ["Bins out"]


def test_missed_times_make_one_message_that_says_it_is_late(timed):
    timed.write(bins(cron="0 19 * * *"), timezone="Europe/Zurich")
    timed.sent()
    assert timed.sent("2026-02-06T08:00") == ["Bins out\n(2d late: this was due Tue 03 Feb 19:00)"]
    assert timed.sent("2026-02-06T08:01") == []
    assert timed.sent("2026-02-06T18:03") == ["Bins out"]


def test_a_typo_or_a_half_saved_file_at_its_time_only_delays_it(timed):
    timed.write(bins(cron="0 10 * * *"))
    timed.sent()
    timed.write(bins(cron="0 10 * * *", severity="hihg"))
    assert "Bins out" not in timed.sent("09:59") + timed.sent("10:00")
    timed.write({})
    timed.sent("10:01")
    timed.write(bins(cron="0 10 * * *"))
    assert timed.sent("10:02") == ["Bins out"]


def test_times_at_which_it_was_disabled_are_skipped(timed):
    timed.write(bins(cron="0 10 * * *"))
    timed.sent()
    edit_task(timed.world.runtime, "Bins", enabled=False, actor="test")
    timed.sent("12:00")
    edit_task(timed.world.runtime, "Bins", enabled=True, actor="test")
    assert timed.sent("12:01") == []
    assert timed.sent("2026-02-04T10:00") == ["Bins out"]


def test_a_single_time_is_sent_once_and_then_never_due(timed):
    timed.write(bins(at="2026-02-03 11:00"), timezone="Europe/Zurich")
    assert timed.sent() == []
    assert timed.sent("10:00") == ["Bins out"]
    assert timed.world.task("Bins").state.due_at is None
    timed.write(bins("Edited", at="2026-02-03T11:00"), timezone="America/New_York")
    assert timed.sent("10:01") == timed.sent("16:00") == timed.sent(force=True) == []
    assert timed.world.task("Bins").state.last_status == "ok"


@pytest.mark.parametrize(
    "typed", ["2026/2/3 11:00", "2026-02-03 10:00 UTC", "2026-02-03t05:00:00.000 -05:00"]
)
def test_spellings_of_a_single_time(timed, typed):
    timed.write(bins(at=typed), timezone="Europe/Zurich")
    timed.sent()
    assert timed.world.task("Bins").state.due_at == at("2026-02-03T10:00")


def test_a_single_time_that_was_slept_through_comes_late(timed):
    timed.write(bins(at="2026-02-03 11:00"))
    timed.sent()
    assert timed.sent("14:00") == ["Bins out\n(3h late: this was due Tue 03 Feb 11:00)"]


@pytest.mark.parametrize("earlier", [None, "2026-02-03 10:00"])
def test_a_single_time_that_was_added_or_changed_while_disabled_comes_late(timed, earlier):
    if earlier:
        timed.write(bins(at=earlier))
        timed.sent()
    timed.write(bins(at="2026-02-03 11:00", enabled=False))
    assert timed.sent("09:30") == []
    timed.write(bins(at="2026-02-03 11:00"))
    assert timed.sent("14:00") == ["Bins out\n(3h late: this was due Tue 03 Feb 11:00)"]


def test_a_time_already_past_at_loading_is_an_error_of_the_task_until_it_is_corrected(timed):
    timed.write(bins(at="2025-02-03 11:00"))
    assert timed.world.cli_json("validate")["problems"] == []
    (notice,) = timed.notices()
    assert (notice["kind"], notice["status"]) == ("alert", "error")
    assert "2025-02-03 11:00, had already passed" in notice["message"]
    assert timed.world.board.pulse.get().late_ms == 0
    assert timed.world.ran() == []
    assert timed.sent("09:30", force=True) == []
    timed.write(bins(at="2026-02-03 11:00"))
    assert [notice["kind"] for notice in timed.notices("10:00")] == ["recovered"]
    assert timed.sent("11:00") == ["Bins out"]


@pytest.mark.parametrize("when", [{"cron": "0 11 * * *"}, {"interval": "2h"}, {"at": "2026-02-03 11:00"}])
def test_a_run_by_hand_sends_it_and_leaves_its_time_alone(timed, when):
    timed.write(bins(**when))
    assert timed.sent(force=True) == ["Bins out"]
    run_now(timed.world.runtime, "Bins", actor="test")
    assert timed.sent("10:15") == ["Bins out"]
    assert timed.sent("10:59") == []
    assert timed.sent("11:00") == ["Bins out"]


@pytest.mark.parametrize(("day", "minute"), [("2026-03-29", 60), ("2026-10-25", 30)])
@pytest.mark.parametrize("key", ["cron", "at"])
def test_half_past_two_comes_once_on_both_days_that_the_clocks_change(timed, key, day, minute):
    timed.write(bins(**{key: "30 2 * * *" if key == "cron" else f"{day} 02:30"}), timezone="Europe/Berlin")
    assert timed.sent_each_minute(f"{day}T00:00", 125) == [minute]


def test_a_clock_that_was_a_year_ahead_does_not_silence_it(timed):
    timed.write(bins(cron="0 19 * * *"))
    timed.sent()
    timed.sent("2027-02-03T09:00")
    assert timed.sent("09:02") == []
    assert timed.sent("19:00") == ["Bins out"]


def test_it_takes_no_schedule_key_from_defaults(timed):
    defaults = {"interval": "5m", "active_hours": "08:00-10:00", "days": "sat", "retry_interval": "1m"}
    timed.write(bins(cron="0 19 * * *"), defaults)
    assert timed.sent() == []
    assert timed.sent("19:00") == ["Bins out"]


def test_its_own_active_hours_start_an_interval_afresh_each_day(timed):
    timed.write(bins(interval="50m", active_hours="09:00-10:00"))
    timed.sent()
    assert timed.sent("09:50") == ["Bins out"]
    assert timed.sent_each_minute("2026-02-04T08:59", 70) == [1, 51]


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({}, "no time of its own"),
        ({"at": None}, "no time of its own"),
        ({"at": "2027-01-01 09:00", "cron": "0 9 * * *"}, "'at' and 'cron' both say when"),
        ({"at": "2027-01-01"}, "give a date and a time"),
        ({"at": "tomorrow 9:00"}, "give a date and a time"),
        ({"at": "2027-02-30 09:00"}, "no such date"),
        ({"at": "2999-12-31 23:59"}, "give a year"),
        ({"interval": "1h", "message": "x" * 2001}, "at most 2000"),
        ({"interval": "1h", "message": " "}, "'message' or 'instruction' is missing"),
    ],
)
def test_problems(timed, keys, complaint):
    timed.write(bins(**keys), {"cron": "0 9 * * *"})
    (problem,) = timed.world.cli_json("validate")["problems"]
    assert complaint in problem["message"]


def test_its_message_is_sent_as_typed_and_cannot_be_edited(timed, monkeypatch):
    monkeypatch.setenv("PIN", "12345678")
    timed.write(bins("Rotate ${env:PIN}", interval="1h"))
    assert timed.sent(force=True) == ["Rotate ${env:PIN}"]
    with pytest.raises(InvalidInput, match="only in the checklist"):
        edit_task(timed.world.runtime, "Bins", config={"message": "Other"}, actor="test")


def test_with_an_instruction_it_is_a_job_for_an_agent_and_without_one_it_never_reaches_it(timed):
    job = {"type": "reminder", "cron": "0 10 * * *", "instruction": "File the notes."}
    agent = {"webhook": timed.hook.url("/agent"), "format": "agent"}
    timed.write({"Tidy": job} | bins(cron="0 10 * * *"), {"channels": ["agent", "phone"]}, {"agent": agent})
    timed.sent("10:00")
    (prompt,) = (request.json()["message"] for request in timed.hook.requests if request.path == "/agent")
    assert prompt.startswith("File the notes.")
    assert "Bins" not in prompt


def test_a_run_that_fails_is_tried_again(timed):
    timed.write(bins(" ", cron="0 10 * * *"))
    timed.sent()
    assert [notice["status"] for notice in timed.notices("10:00")] == ["error"]
    assert timed.world.task("Bins").state.due_at == at("2026-02-03T10:05")
    timed.write(bins(cron="0 10 * * *"))
    assert "Bins out" in timed.sent("10:02")


@pytest.mark.parametrize(("form", "warnings"), [({}, 1), ({"format": "agent"}, 0)])
def test_an_instruction_that_reaches_no_agent_gets_a_warning(timed, form, warnings):
    job = {"type": "reminder", "cron": "0 10 * * *", "instruction": "File the notes.", "channels": ["agent"]}
    timed.write({"Job": job}, channels={"agent": {"webhook": timed.hook.url("/agent")} | form})
    reply = timed.world.cli_json("validate")
    assert reply["problems"] == []
    assert ["goes to no one" in each["message"] for each in reply["warnings"]] == [True] * warnings
