import pytest

from ivy_heartbeat.blackboard.table import BlackboardError, Conflict, Put
from ivy_heartbeat.model.errors import InvalidInput, NotFound
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.times import parse_when
from ivy_heartbeat.timed import reminders as stored
from tests.api.client import EventClient
from tests.support import at


def remind(timed, *arguments):
    return timed.world.cli_json("remind", *arguments)


def before_its_commit(world, monkeypatch, interfere):
    """Calls `interfere(commit)` in place of the next commit that touches a reminder."""
    table, real = world.board.table, world.board.table.commit_each

    def commit_each(commits):
        if not any(write.key.partition == "reminder" for writes in commits for write in writes):
            return real(commits)
        monkeypatch.setattr(table, "commit_each", real)
        return interfere(lambda: real(commits))

    monkeypatch.setattr(table, "commit_each", commit_each)


def test_it_prints_the_time_that_it_understood_and_sends_once(either_timed):
    timed = either_timed
    timed.write({}, timezone="Europe/Zurich")
    printed = timed.world.cli("remind", "tue 9am", "Send the invoice").stdout
    assert "Tue 10 Feb 2026 09:00 (Europe/Zurich): Send the invoice\nThat is next Tuesday" in printed
    assert "Tue 10 Feb 2026 09:00  Send the invoice" in timed.world.cli("remind").stdout
    assert timed.sent("2026-02-10T07:59:45") == []
    (notice,) = timed.notices("2026-02-10T08:00:15")
    assert (notice["kind"], notice["message"]) == ("message", "Send the invoice")
    assert timed.sent("2026-02-10T08:01") == remind(timed)["items"] == []


def test_a_missed_one_says_that_it_is_late_and_needs_no_checklist_file(timed):
    timed.write({})
    timed.sent()
    remind(timed, "in 1h", "Call")
    timed.world.path.unlink()
    assert "Call\n(2h late: this was due Tue 03 Feb 10:00)" in timed.sent("12:00")


def test_it_can_be_cancelled_until_it_is_sent(timed):
    timed.write({})
    first, second = (remind(timed, "in 1h", text)["reminder"]["id"] for text in ("First", "Second"))
    assert remind(timed, "--cancel", first.upper())["ok"]
    assert timed.sent("10:00") == ["Second"]
    assert "may have been sent or cancelled" in remind(timed, "--cancel", second)["error"]


def test_two_ticks_at_once_send_it_once(either_timed, monkeypatch):
    timed = either_timed
    timed.write({})
    remind(timed, "in 1h", "Call")
    before_its_commit(timed.world, monkeypatch, lambda commit: (timed.world.beat(), commit())[1])
    assert timed.sent("10:00") + timed.sent("10:01") == ["Call"]


def test_a_cancellation_and_a_tick_at_once_have_one_winner(timed, monkeypatch):
    timed.write({})
    board = timed.world.board
    early, late = (remind(timed, when, when)["reminder"]["id"] for when in ("10:00", "11:00"))
    cancel = lambda id: stored.cancel_reminder(board, id, actor="test")  # noqa: E731
    before_its_commit(timed.world, monkeypatch, lambda commit: (cancel(early), commit())[1])
    assert timed.sent("10:00") == []
    before_its_commit(timed.world, monkeypatch, lambda commit: (timed.sent("11:00"), commit())[1])
    with pytest.raises(NotFound):
        cancel(late)
    assert [notice["message"] for notice in timed.hook.accepted] == ["11:00"]


@pytest.mark.parametrize("applied", [False, True])
def test_a_fault_at_its_commit_neither_loses_nor_repeats_it(timed, monkeypatch, applied):
    timed.write({})
    remind(timed, "in 1h", "Call")

    def fail(commit):
        if applied:
            commit()
        raise BlackboardError("the connection broke")

    before_its_commit(timed.world, monkeypatch, fail)
    assert timed.sent("10:00") == []
    assert timed.sent("10:01") + timed.sent("10:02") == ["Call"]


def test_waiting_reminders_cost_an_idle_tick_no_request(timed, monkeypatch):
    timed.write({})
    timed.sent()
    table, calls = timed.world.board.table, []
    for name in ("get_many", "query", "query_index", "commit_each"):
        real = getattr(table, name)
        monkeypatch.setattr(table, name, lambda *a, real=real, name=name: (calls.append(name), real(*a))[1])
    timed.sent("09:01")
    without = calls.copy()
    remind(timed, "in 1h", "Call")
    calls.clear()
    timed.sent("09:02")
    assert calls == without != []


def test_a_damaged_one_is_still_told(timed):
    timed.write({})
    remind(timed, "in 1h", "Call")
    board = timed.world.board
    put = board.reminders.put(board.reminders.all()[0])
    board.commit(Put(replace(put.item, data="{"), put.expected))
    assert ["damaged" in message for message in timed.sent("10:00")] == [True]


def test_it_can_join_another_commit_and_fails_with_it(timed):
    world = timed.world
    timed.write({})
    timed.sent()
    checklist = world.board.checklist.get()
    prepared = stored.prepare_reminder(
        world.board,
        world.runtime.host,
        checklist.settings,
        at=at("2026-02-03T10:00"),
        message="Call",
        actor="x",
    )
    with pytest.raises(Conflict):
        world.board.commit(
            *prepared.writes, world.board.checklist.unchanged(replace(checklist, revision="old"))
        )
    assert stored.list_reminders(world.board) == []
    world.board.commit(*prepared.writes, world.board.checklist.unchanged(checklist))
    assert timed.sent("10:00") == ["Call"]


def test_it_never_goes_to_an_agent(timed):
    agent = {"webhook": timed.hook.url("/agent"), "format": "agent"}
    desk = {"webhook": timed.hook.url("/desk")}
    timed.write({}, {"channels": ["agent", "phone"]}, {"agent": agent, "desk": desk})
    assert "only the checklist can set an agent" in remind(timed, "5pm", "x", "--channel", "AGENT")["error"]
    remind(timed, "10:00", "Default")
    remind(timed, "11:00", "Named", "--channel", "Desk")
    remind(timed, "12:00", "Its channel has become an agent's", "--channel", "desk")
    timed.sent("10:00"), timed.sent("11:00")
    timed.write({}, {"channels": ["agent", "phone"]}, {"agent": agent, "desk": agent})
    timed.sent("12:00")
    assert [request.path for request in timed.hook.requests] == ["/hook", "/desk", "/hook"]
    timed.write({}, {"channels": ["agent"]}, {"agent": agent})
    assert "It goes to terminal" in timed.world.cli("remind", "5pm", "x").stdout
    timed.write({}, {"channels": []})
    assert "none of the default channels" in remind(timed, "5pm", "x")["error"]


def test_it_waits_for_a_default_channel_that_has_a_problem_at_its_time(timed):
    timed.write({})
    remind(timed, "10:00", "Call")
    timed.write({}, {"channels": ["terminal", "phone"]}, {"phone": {"webhook": "no address"}})
    assert timed.sent("10:00") == []
    timed.write({}, {"channels": ["terminal", "phone"]})
    assert "Call" in timed.sent("10:02")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("5pm", " "), "has no text"),
        (("5pm", "x" * 2001), "limit of 2,000"),
        (("2032-01-01 09:00", "x"), "limit of 5 years"),
        (("5pm", "x", "--channel", "phoen"), "Did you mean 'phone'?"),
        (("5pm", "x", "--channel", "pager"), "takes no notices of kind `message`"),
        (("in", "2h", "Call"), "each in quotes"),
        (("5pm",), "each in quotes"),
        (("5pm", "x", "--cancel", "1"), "only a reminder's id"),
        (("--cancel", ""), "no reminder with the id"),
    ],
)
def test_refusals(timed, arguments, complaint):
    timed.write({}, channels={"pager": {"webhook": timed.hook.url("/"), "kinds": ["alert"]}})
    result = timed.world.cli("remind", *arguments)
    assert result.exit_code != 0
    assert complaint in result.stderr
    assert remind(timed)["items"] == []


def test_the_limit_of_waiting_reminders(timed, monkeypatch):
    monkeypatch.setattr(stored, "MAX_REMINDERS", 2)
    timed.write({})
    assert [remind(timed, "5pm", text)["ok"] for text in "abca"] == [True, True, False, True]


def test_the_routes(timed):
    api = EventClient(timed.world.runtime)
    timed.write({}, timezone="Europe/Zurich")
    assert "time zone" in api.send("POST", "/reminders", {"when": "5pm", "message": "x"}).refusal(409)
    timed.sent()
    later = api.create("/reminders", {"when": "5pm", "message": "Later", "channels": ["phone"]})["reminder"]
    sooner = api.create("/reminders", {"at": at("2026-02-03T10:00"), "message": "Sooner"})["reminder"]
    assert later == {
        "id": later["id"],
        "at": at("2026-02-03T16:00"),
        "message": "Later",
        "channels": ["phone"],
    }
    assert api.create("/reminders", {"when": "5pm", "message": "Later"})["reminder"] == later
    assert api.get("/reminders")["reminders"] == [sooner, later]
    for when in (
        {},
        {"at": later["at"], "when": "5pm"},
        {"at": 1770000000},
        {"at": 10**30},
        {"when": "soon"},
        {"when": "in 99999999999w"},
    ):
        api.send("POST", "/reminders", when | {"message": "x"}).refusal(400)
    api.delete(f"/reminders/{later['id']}")
    api.send("DELETE", f"/reminders/{later['id']}").refusal(404)
    assert timed.sent("10:00") + timed.sent("16:00") == ["Sooner"]


def test_timed_messages_pass_quiet_hours_and_wait_for_a_mute(timed):
    hourly = {"cron": "0 10,11 * * *"}
    tasks = {
        "Bins": {"type": "reminder", "message": "Out", **hourly},
        "Brief": {"type": "briefing", **hourly},
    }
    timed.write(tasks, quiet_hours="08:00-20:00")
    timed.sent()
    remind(timed, "10:00", "Call"), remind(timed, "11:00", "Write")
    everything = ["Bins", "Brief", "Reminder"]
    assert sorted(notice["check"] for notice in timed.notices("10:00")) == everything
    timed.world.cli("mute", "--all", "--for", "2h")
    assert timed.sent("11:00") == []
    assert sorted(notice["check"] for notice in timed.notices("12:00")) == everything


def test_a_reminder_that_is_added_again_after_a_lost_answer_is_the_same_one(either_timed):
    world = either_timed.world
    either_timed.write({})

    def add(*arguments):
        return world.cli_json("remind", *arguments)["reminder"]["id"]

    first = [add("in 2h", "Tea"), add("17:00", "Tea")]
    world.clock.advance("35s")
    assert [add("in 2h", "Tea "), add("5pm", "Tea", "--channel", "PHONE")] == first
    others = [add("17:01", "Tea"), add("17:00", "Cake"), add("17:00", "Tea", "--channel", "terminal")]
    assert len({*first, *others}) == world.cli_json("remind")["count"] == 5
    assert either_timed.sent("11:01") == ["Tea"]


@pytest.mark.parametrize("when", ["in 99999999999w", "in 999999999999d1h", "in 9999w", "2999-12-31 24:00"])
def test_a_time_that_is_too_far_ahead_is_refused_in_plain_words(timed, when):
    timed.write({})
    with pytest.raises(InvalidInput, match="over the limit of 5 years ahead"):
        parse_when(when, timed.world.clock(), "Pacific/Kiritimati")
    assert "5 years ahead" in timed.world.cli("remind", when, "Tea").stderr
