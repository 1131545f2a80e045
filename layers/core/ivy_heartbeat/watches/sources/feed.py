"""`feed`: an item for each entry of an RSS, Atom or JSON feed."""

import io
import re
from collections.abc import Callable
from functools import partial
from typing import Any
from xml.parsers import expat

import feedparser

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.calendar.config import scheme_of
from ivy_heartbeat.model.errors import raise_if_out_of_resources
from ivy_heartbeat.net.messages import Response
from ivy_heartbeat.net.text import decode_xml
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import (
    MAX_DOWNLOAD_BYTES,
    Content,
    Hints,
    Item,
    Listing,
    Unreadable,
    digest,
    over_the_limit,
)
from ivy_heartbeat.watches.sources.download import download
from ivy_heartbeat.watches.sources.file import read_start
from ivy_heartbeat.watches.structure import link_maker, parse_json
from ivy_heartbeat.watches.visible_text import Document

# What the XML parser says of a document that stops in the middle.
_CUT_SHORT = (
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
    expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
)
_CDATA_OR_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?!#?\w+;)", re.DOTALL)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d.*")
_TRACKING = re.compile(r"[?&]utm_\w+=[^&#]*")
_JSON_BODIES = ("summary", "content_text", "content_html")
_NO_FEED = "it is not an RSS, Atom or JSON feed. For a web page or other JSON, use 'page'"


def list_items(config: WatchConfig, context: CheckContext, hints: Hints) -> Listing:
    def read(response: Response) -> Listing:
        is_secret = config.feed != context.task.config["feed"]
        absolute = link_maker(response.final_url, config.feed, is_secret=is_secret)
        return _listing(decode_xml(response.body, response.header("content-type")), absolute)

    if scheme_of(config.feed):
        return download(config.feed, config, context, hints, read)
    data, _ = read_start(context.host.path(config.feed), config.feed, MAX_DOWNLOAD_BYTES + 1)
    if len(data) > MAX_DOWNLOAD_BYTES:
        raise over_the_limit("the feed", MAX_DOWNLOAD_BYTES, "Watch a smaller one")
    return _listing(decode_xml(data), str)


def _listing(text: str, absolute: Callable[[str], str]) -> Listing:
    """Gives an item for each story.

    Its alias covers its text and day. So a story under a second id is the same item, and a new warning under
    yesterday's title and link is another.
    """
    items: dict[str, Item] = {}
    stories = set()
    for entry in _json_entries(text) if text.lstrip().startswith("{") else _xml_entries(text):
        link, title, bodies = _link(entry), entry.get("title", ""), _html_and_text(entry)
        name = digest(link, *(title or bodies[0][1]).split())
        key = digest(entry["id"]) if entry.get("id") else name
        day = _TIME_OF_DAY.sub("", entry.get("published", ""))
        if entry.get("id", "") in ("", link):
            # Only its time tells it from an edit. Some such feeds give the present time at each request.
            key, day = digest(key, entry["published"]) if entry.get("published") else key, ""
        words = " ".join([title, *(body for _, body in bodies)]).split()
        alias = digest(_TRACKING.sub("", link), day, *words)
        if alias not in stories:
            stories.add(alias)
            for other in (name, alias):  # some feeds give several entries one id
                key = digest(key, other) if key in items else key
            items[key] = Item(key, partial(_content, entry, absolute), alias, former_alias=name)
    return Listing(list(items.values()), may_return=True)


def _json_entries(text: str) -> list[Any]:
    """Gives the items of a JSON Feed, in the shape of feedparser's entries."""
    try:
        feed = parse_json(text)
    except (ValueError, RecursionError):
        raise Unreadable("the feed is damaged or cut short, and cannot be read as JSON") from None
    items = feed.get("items")
    if "jsonfeed.org" not in str(feed.get("version")) or not isinstance(items, list):
        raise Unreadable(_NO_FEED)
    if not all(isinstance(item, dict) for item in items):
        raise Unreadable("the feed is damaged: one of its items is not an object")
    return [
        {
            "id": item.get("id", ""),
            "title": item.get("title", ""),
            "link": item.get("url") or item.get("external_url", ""),
            "published": item.get("date_published", ""),
            "content": [{"type": key, "value": item[key]} for key in _JSON_BODIES if key in item],
        }
        for item in ({key: str(value) for key, value in each.items() if value is not None} for each in items)
    ]


def _xml_entries(text: str) -> list[Any]:
    text = _CDATA_OR_BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", text)
    # As a stream, because feedparser opens the file or URL that plain bytes spell.
    try:
        feed = feedparser.parse(
            io.BytesIO(text.lstrip().encode()),
            response_headers={"content-type": "application/xml; charset=utf-8"},
            sanitize_html=False,  # only its text is used, and sanitizing would uncover hidden elements
            resolve_relative_uris=False,
        )
    except Exception as error:  # it raises many kinds of error on odd values
        raise_if_out_of_resources(error)
        raise Unreadable("the feed is damaged, and cannot be read as RSS or Atom") from None
    if not feed.get("version"):
        raise Unreadable(_NO_FEED)
    flaw = str(feed.get("bozo_exception", ""))
    if any(message in flaw for message in _CUT_SHORT):
        raise Unreadable("the feed is cut short")
    return list(feed.entries)


def _link(entry: Any) -> str:
    """Gives the entry's own link. feedparser fills a missing one with the id, which may be no address."""
    link = str(entry.get("link", ""))
    return "" if link == entry.get("id") and not entry.get("links") and not scheme_of(link) else link


def _html_and_text(entry: Any) -> list[tuple[bool, str]]:
    """Gives the entry's summary and contents, each with whether it is HTML. There is at least one."""
    bodies = [each for each in (entry.get("summary_detail"), *entry.get("content", ())) if each]
    return [("html" in each.get("type", ""), each.get("value", "")) for each in bodies] or [(False, "")]


def _content(entry: Any, absolute: Callable[[str], str]) -> Content:
    is_html = "html" in entry.get("title_detail", {}).get("type", "")
    title = " ".join(_plain(is_html, entry.get("title", "")).split())
    *shorter, longest = sorted((_plain(*body).strip() for body in _html_and_text(entry)), key=len)
    texts = [text for text in shorter if text[:50] not in longest]  # a summary often repeats the content
    return Content(title or longest, "\n".join([title, *texts, longest]), absolute(_link(entry)))


def _plain(is_html: bool, text: str) -> str:
    return Document(text).visible_text() if is_html and ("<" in text or "&" in text) else text
