"""The log's filters, and how long results are kept."""

from ivy_heartbeat.blackboard.activity import RESULT_EVENT, new_event
from ivy_heartbeat.model.clock import HOUR, SECOND
from tests.api.client import HEARTBEAT
from tests.history.site import DOWN, UP
from tests.support import at

LOG = f"{HEARTBEAT}/log"


def test_a_failure_behind_thousands_of_results_is_on_the_first_page(site):
    board, now = site.world.board, site.world.clock()

    def result(task, status, when):
        event = new_event(
            RESULT_EVENT, f"was {status}", when, actor="a", task=task, checkName=task, status=status
        )
        return board.events.put(event)

    passes = [result("Blog", "ok", now - number * 5 * SECOND) for number in range(4000)]
    board.commit_separately([result("Orders API", "alert", now - 8 * HOUR), *passes])
    for query in ({"search": "orders"}, {"search": "ALERT api"}, {"status": "alert"}, {"until": "7h"}):
        [[entry]] = site.api.pages(LOG, "entries", **query)
        assert entry["checkName"] == "Orders API"
    assert (
        site.world.cli_json("observe", "--search", "ORDERS", "--status", "Alert", "--since", "1d")["count"]
        == 1
    )


def test_the_log_is_cut_by_time_and_its_filters_combine(either_site):
    site = either_site
    site.write(Shop={}, Blog={})
    site.run("20m", Shop=DOWN)
    site.run("10m", Shop=UP)
    between = {"since": at("2026-02-03T09:10"), "until": "2026-02-03T09:20:00Z"}
    pages = site.api.pages(LOG, "entries", checkName="Shop", limit=1, **between)
    assert [entry["status"] for page in pages for entry in page] == ["ok", "alert"]
    assert len(site.api.get(LOG, search="503", **between)["entries"]) == 1
    assert "since: '1770109200' is not a time" in site.api.send("GET", LOG, since=1770109200).refusal(400)
    beats = site.world.cli_json("observe", "--heartbeats", "--until", "25m")["items"]
    assert [beat["timestamp"] for beat in beats] == ["2026-02-03T09:00:00Z"] * 3


def test_keep_results_sets_how_long_results_stay_and_leaves_the_history_alone(site):
    for keep, days_kept in (("2d", 2), ("90d", 90)):
        site.write({"keep_results": keep}, **{keep: {"interval": "300d"}})
        site.run("1d", "1d", **{keep: DOWN})
        site.world.clock.advance(f"{days_kept * 24 - 25}h")
        assert len(site.api.get(LOG, checkName=keep)["entries"]) == 1
        site.world.clock.advance("2h")
        assert site.api.get(LOG, checkName=keep)["entries"] == []
        assert site.report()[keep]["incidents"] == 1
