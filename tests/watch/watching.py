"""One watch in a world, with a site, a webhook and a scripted model around it."""

import re
from xml.sax.saxutils import escape

from tests.servers.http import Reply

NAME = "Watch"
QUESTION = "Is it urgent?"


def item_in(call):
    """The item, as the model was shown it."""
    return re.search(r"<item>(.*)</item>", call.user, re.DOTALL)[1]


def says_yes_to_urgent(call):
    item = item_in(call)
    return "Perhaps" if "puzzling" in item else "Yes" if "URGENT" in item else "No"


def entry(title, text="", *, id=None, link=None):
    slug = re.sub(r"\W", "-", title)
    guid = "" if id == "" else f'<guid isPermaLink="false">{slug if id is None else id}</guid>'
    link = f"https://news.example/{slug}" if link is None else link
    return (
        f"<item><title>{escape(title)}</title><link>{escape(link)}</link>{guid}"
        f"<description>{escape(text)}</description></item>"
    )


def rss(*entries):
    channel = f"<channel><title>News</title>{''.join(entries)}</channel>"
    return f'<?xml version="1.0"?><rss version="2.0">{channel}</rss>'


class Watcher:
    def __init__(self, world, site, model):
        self.world, self.site, self.model = world, site, model
        site.routes["/hook"] = Reply()
        self.url = site.url("/source")

    def define(self, *, with_model=True, model_keys=None, **keys):
        self.keys = keys
        settings = {"model": self.model.settings(**model_keys or {})} if with_model else {}
        interval = {} if "cron" in keys else {"interval": "10m"}
        self.world.write(
            {NAME: {"type": "watch", **interval, "channels": ["hook"], **keys}},
            channels={"hook": {"webhook": self.site.url("/hook")}},
            **settings,
        )

    def edit(self, **keys):
        self.define(**self.keys | keys)

    def serve(self, body, status=200, content_type="text/html; charset=utf-8"):
        self.site.routes["/source"] = Reply(status, body, {"Content-Type": content_type})

    def serve_feed(self, *entries):
        self.serve(rss(*entries), content_type="application/rss+xml")

    def write(self, name, text, mode="w"):
        path = self.world.folder / name
        path.parent.mkdir(exist_ok=True)
        with path.open(mode, encoding="utf-8", newline="") as file:
            file.write(text)
        return path

    def append(self, name, text):
        return self.write(name, text, "a")

    def look(self, after="10m", **options):
        """Waits, beats, and gives the watch's result, or None if it did not run."""
        self.world.clock.advance(after)
        results = self.world.beat(**options).results
        return results[0].result if results else None

    def found(self, after="10m"):
        """Looks, and gives the titles of the findings. The look must be ok."""
        result = self.look(after)
        assert result.status == "ok", result.summary
        return [finding.title for finding in result.findings]

    def quoted(self):
        """Looks, and gives the excerpts of the findings. The look must be ok."""
        result = self.look()
        assert result.status == "ok", result.summary
        return [finding.excerpt for finding in result.findings]

    @property
    def calls(self):
        return len(self.model.calls)

    @property
    def notices(self):
        return [request.json() for request in self.site.requests if request.path == "/hook"]

    @property
    def messages(self):
        return [notice for notice in self.notices if notice["kind"] == "message"]

    @property
    def status(self):
        (status,) = self.world.cli_json("status")["watches"]
        return status
