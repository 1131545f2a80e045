"""A simulated month of ten watches with a question each, 20 real changes, and noise at every look."""

import itertools
from dataclasses import dataclass

from ivy_heartbeat.model.clock import DAY, iso, parse_duration
from tests.checks.ics import calendar, event
from tests.servers.http import HttpServer, Reply
from tests.servers.model import ModelServer
from tests.watch.watching import QUESTION, entry, rss, says_yes_to_urgent

CHANGES = 20
DAYS = 30


@dataclass(frozen=True)
class Month:
    looks: int
    errors: int
    model_calls: int
    findings: int


class _Sources:
    """Each source shows the news that `news` holds for it, among things that change and mean nothing."""

    def __init__(self, world, site, mailbox):
        self._world, self._mailbox = world, mailbox
        self._requests = itertools.count()
        self.keys = {
            **{f"Page {n}": {"page": site.url(f"/page?Page+{n}"), "ignore": "^Updated"} for n in (1, 2, 3)},
            **{f"Feed {n}": {"feed": site.url(f"/feed?Feed+{n}")} for n in (1, 2)},
            "Mail": {"mail": mailbox.config},
            "Calendar": {"calendar": {"source": site.url("/calendar"), "lookahead_hours": 2000}},
            "Notes": {"file": "*.txt"},
            "Log": {"file": "app.log", "only_added": True, "ignore": "^debug"},
            "Command": {"command": ["cat", "output"]},
        }
        self.news = {name: [] for name in self.keys}
        site.routes |= {"/page": self._page, "/feed": self._feed, "/calendar": self._calendar}
        for name in ("plan.txt", "app.log", "output"):
            self._append(name, "calm")

    def add_noise(self):
        self._append("app.log", "debug: still here")
        (self._world.folder / "plan.txt").touch()

    def change(self, name, text):
        self.news[name].append(text)
        if name == "Mail":
            self._mailbox.deliver(f"From: ann@example.org\nSubject: {text}", self._world.clock())
        elif file := {"Notes": "plan.txt", "Log": "app.log", "Command": "output"}.get(name):
            self._append(file, text)

    def _append(self, name, line):
        with (self._world.folder / name).open("a") as file:
            file.write(line + "\n")

    def _news_for(self, request):
        return self.news[request.path.partition("?")[2].replace("+", " ")]

    def _page(self, request):
        number = next(self._requests)
        news = "".join(f"<p>{text}</p>" for text in self._news_for(request))
        noise = f"<script nonce={number}>n={number}</script><p>Updated {iso(self._world.clock())}</p>"
        return Reply(body=f"{noise}<h1>The{' ' * (1 + number % 3)}venue</h1>{news}")

    def _feed(self, request):
        titles, number = [*reversed(self._news_for(request)), "Old", "Older"], next(self._requests)
        return Reply(body=rss(*(entry(title, id=f"{number}-{title}") for title in titles)))

    def _calendar(self, _request):
        times = ":20260401T100000Z", ":20260401T110000Z"
        return Reply(body=calendar(*(event(title, *times) for title in self.news["Calendar"])))  # new UIDs


def simulate_month(world, dovecot, interval):
    """The first ten changes are calm, and the last ten, one for each watch, are urgent."""
    mailbox = dovecot.account()
    mailbox.config |= {"imap_security": "none", "imap_port": dovecot.port}
    beats = DAYS * DAY // parse_duration(interval)
    results = []
    with HttpServer() as site, ModelServer(write=says_yes_to_urgent) as model:
        sources = _Sources(world, site, mailbox)
        defaults = {"type": "watch", "ask": QUESTION, "channels": []}
        tasks = {name: defaults | keys for name, keys in sources.keys.items()}
        world.write(tasks, interval=interval, model=model.settings())
        names = list(tasks)
        change_at = {(number + 1) * beats // (CHANGES + 1): number for number in range(CHANGES)}
        for beat in range(beats):
            sources.add_noise()
            if (number := change_at.get(beat)) is not None:
                sources.change(names[number % 10], f"{'URGENT' if number >= 10 else 'Calm'} news {number}")
            results += [(each.result.status, len(each.result.findings)) for each in world.beat().results]
            world.clock.advance(interval)
            site.requests.clear()
    errors = sum(status != "ok" for status, _ in results)
    return Month(len(results), errors, len(model.calls), sum(findings for _, findings in results))
