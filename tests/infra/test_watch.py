import json
from concurrent.futures import ThreadPoolExecutor, wait

from tests.servers.http import Reply
from tests.servers.model import Leaning, ModelServer
from tests.watch.watching import QUESTION, entry, item_in, rss, says_yes_to_urgent
from tests.world import markdown


def test_watches_read_a_page_and_a_feed_ask_the_model_and_tell_each_finding_once(harness, site):
    def look():
        harness.beat({"force": True})
        harness.pump()
        notices = [request.json() for request in site.requests if request.path == "/hook"]
        return sorted((each["check"], each["kind"], each["findings"][0]["title"]) for each in notices)

    site.routes |= {"/page": Reply(body="<main>Calm</main>"), "/feed": Reply(body=rss(entry("Old")))}
    watch = {"type": "watch", "channels": ["hook"]}
    tasks = {
        # With a local model's timeout, this one goes to a worker. The other runs in the beat.
        "Page": watch | {"page": site.url("/page"), "select": "main", "ask": QUESTION, "ignore": "^Updated"},
        "Feed": watch | {"feed": site.url("/feed"), "ask": QUESTION, "timeout_seconds": 30},
    }
    with ModelServer(write=says_yes_to_urgent) as model:
        channels = {"hook": {"webhook": site.url("/hook")}}
        harness.put_checklist(markdown(tasks, channels=channels, model=model.settings()))
        assert look() == []
        site.routes["/page"] = Reply(body="<title>Show</title><main><b>URGENT</b></main>")
        site.routes["/feed"] = Reply(body=rss(entry("URGENT news"), entry("Old")))
        assert look() == look() == [("Feed", "message", "URGENT news"), ("Page", "message", "Show")]
    assert len(model.calls) == 3
    assert [task.state.run_count for task in harness.board().tasks.all()] == [3, 3]


def test_rules_a_doubt_a_correction_a_replay_and_send_output_run_on_a_stack(harness, site):
    def told():
        harness.pump()
        notices = [request.json() for request in site.requests if request.path == "/hook"]
        site.requests.clear()
        return sorted((each["check"], each["message"]) for each in notices)

    def cli_json(*arguments):
        """Works off the stack's queue while the command waits for it."""
        with ThreadPoolExecutor() as pool:
            run = pool.submit(harness.cli, "watch", *arguments, "--json")
            while not wait([run], 0.2).done:
                harness.pump()
        return json.loads(run.result().stdout)

    def answer(call):
        return Leaning(0.4) if "Lamp" in item_in(call) else "No" if "Sofa" in item_in(call) else "Yes"

    harness.reset(AllowCommands="true")
    offers = ("Desk $40", "Lamp $20", "Sofa $90", "Piano $900")
    site.routes["/shop"] = Reply(body="".join(f"<li>{each}</li>" for each in offers))
    shop = {"type": "watch", "page": site.url("/shop"), "each": "li", "below": 100, "unsure": "now"}
    tasks = {
        "Shop": shop | {"ask": "Is it for an office?", "channels": ["hook"]},
        "Cron": {"type": "custom", "command": "echo 3 copied", "send_output": True, "channels": ["hook"]},
    }
    with ModelServer(write=answer) as model:
        settings = {"channels": {"hook": {"webhook": site.url("/hook")}}, "model": model.settings()}
        harness.put_checklist(markdown(tasks, **settings))
        harness.beat({"force": True})
        output, *found = told()
        assert output == ("Cron", "3 copied")
        assert [each for each in offers if each in str(found)] == ["Desk $40", "Lamp $20"]
        items = {each["title"]: each for each in cli_json("items", "Shop")["items"]}
        assert [items[each]["verdict"] for each in offers] == ["yes", "unsure", "no", "no"]

        assert cli_json("correct", "Shop", items["Sofa $90"]["id"], "yes")["told"]
        assert [(check, "Sofa $90" in message) for check, message in told()] == [("Shop", True)]

        tasks["Shop"]["below"] = 1000
        harness.put_checklist(markdown(tasks, **settings))
        replay = cli_json("replay", "Shop")
    assert replay["changed"] == [
        {"id": items["Piano $900"]["id"], "title": "Piano $900", "was": "no", "now": "yes"}
    ]
    assert (replay["corrections"], told()) == ({"agreed": 0, "total": 1}, [])
