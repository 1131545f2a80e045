from tests.servers.http import Reply
from tests.servers.model import ModelServer
from tests.watch.watching import QUESTION, entry, rss, says_yes_to_urgent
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
