"""`feed`: an item for each entry of an RSS or Atom feed."""

import io
import re
from functools import partial
from typing import Any
from urllib.parse import urljoin, urlsplit
from xml.parsers import expat

import feedparser

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.calendar.config import scheme_of
from ivy_heartbeat.model.errors import raise_if_out_of_resources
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
from ivy_heartbeat.watches.sources.file import read_start
from ivy_heartbeat.watches.sources.page import download
from ivy_heartbeat.watches.visible_text import Document

# What the XML parser says of a document that stops in the middle.
_CUT_SHORT = (
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
    expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
)


def list_items(config: WatchConfig, context: CheckContext, hints: Hints) -> Listing:
    if scheme_of(config.feed):
        response = download(config.feed, config, context)
        entries = _entries(response.body, response.headers.get("Content-Type", ""))
        base = response.final_url
    else:
        data, _ = read_start(context.host.path(config.feed), config.feed, MAX_DOWNLOAD_BYTES + 1)
        if len(data) > MAX_DOWNLOAD_BYTES:
            raise over_the_limit("the feed", MAX_DOWNLOAD_BYTES, "Watch a smaller one")
        entries, base = _entries(data, ""), ""
    # Words like "releases" aside, any long part of a secret address may be what makes it private.
    is_secret = config.feed != context.task.config["feed"]
    tokens = re.findall(r"[\w%-]{8,}", " ".join(urlsplit(config.feed)[2:4])) if base and is_secret else []
    private = [token for token in tokens if not re.fullmatch("[a-z]{,15}", token)]
    items: dict[str, Item] = {}
    for entry in entries:
        link, title = _link(entry), entry.get("title", "")
        alias = digest(link, *(title or _html_and_text(entry)[0][1]).split())
        key = digest(entry["id"]) if entry.get("id") else alias
        if key in items and items[key].alias != alias:  # some feeds give several entries one id
            key = digest(key, alias)
        items.setdefault(key, Item(key, partial(_content, entry, base, private), alias))
    return Listing(list(items.values()), may_return=True)


def _entries(data: bytes, content_type: str) -> list[Any]:
    # As a stream, because feedparser opens the file or URL that plain bytes spell.
    try:
        feed = feedparser.parse(
            io.BytesIO(data),
            response_headers={"content-type": content_type} if "charset" in content_type.lower() else {},
            sanitize_html=False,  # only its text is used, and sanitizing would uncover hidden elements
            resolve_relative_uris=False,
        )
    except Exception as error:  # it raises many kinds of error on odd values
        raise_if_out_of_resources(error)
        raise Unreadable("the feed is damaged, and cannot be read as RSS or Atom") from None
    if not feed.get("version"):
        raise Unreadable("it is not an RSS or Atom feed. For a web page, use 'page'")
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


def _content(entry: Any, base: str, private: list[str]) -> Content:
    is_html = "html" in entry.get("title_detail", {}).get("type", "")
    title = " ".join(_plain(is_html, entry.get("title", "")).split())
    *shorter, longest = sorted((_plain(*body).strip() for body in _html_and_text(entry)), key=len)
    texts = [text for text in shorter if text[:50] not in longest]  # a summary often repeats the content
    link = _absolute(_link(entry), base)
    link = "" if any(token in link for token in private) else link
    return Content(title or longest, "\n".join([title, *texts, longest]), link)


def _absolute(link: str, base: str) -> str:
    """Gives nothing for a link that would take on the feed's path or query, since either may be private."""
    try:
        absolute = link and urljoin(base, link)
        return absolute if absolute == urljoin(urljoin(base, "/"), link) else ""
    except ValueError:
        return ""


def _plain(is_html: bool, text: str) -> str:
    return Document(text).visible_text() if is_html and ("<" in text or "&" in text) else text
