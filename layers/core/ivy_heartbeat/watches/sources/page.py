"""`page`: one item, the visible text of a web page."""

import re
from urllib.parse import unquote, urlsplit

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.http import build_request
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.net.fetch import fetch
from ivy_heartbeat.net.messages import Response
from ivy_heartbeat.net.text import decode
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import (
    MAX_DOWNLOAD_BYTES,
    Content,
    Hints,
    Listing,
    Unreadable,
    binary_content,
    digest,
    is_binary,
    over_the_limit,
    single_item,
)
from ivy_heartbeat.watches.visible_text import Document


def list_items(config: WatchConfig, context: CheckContext, hints: Hints) -> Listing:
    response = download(config.page, config, context)
    # An address with a secret in it is not quoted, since a part of a secret would not be scrubbed.
    is_public = config.page == context.task.config["page"]
    title = (is_public and urlsplit(config.page).hostname) or context.task.name
    listing = single_item(_read(response, title, config))
    place = _place(response.final_url)
    if place != _place(config.page):
        final = urlsplit(response.final_url)
        where = f"to {final.hostname}{final.path.partition(';')[0]}" if is_public else "elsewhere"
        text = f"Its address leads {where}, and the watch reads that page. It may want you to sign in."
        listing = replace(
            listing,
            redirect=Content(title, text, config.page, remark="now leads elsewhere"),
            remarks=[f"the page leads {where}"],
        )
    return replace(listing, destination=digest(place))


def download(url: str, config: WatchConfig, context: CheckContext) -> Response:
    """Fetches a page or a feed. Raises `FetchError` or `Unreadable` unless a whole 2xx response comes."""
    response = fetch(build_request(config, url, context, MAX_DOWNLOAD_BYTES), context.deadline)
    if not 200 <= response.status < 300:
        message = f"the {config.source} answered HTTP {response.status}"
        raise Unreadable(message, "status" if response.status in (408, 429) or response.status >= 500 else "")
    if response.truncated:
        raise over_the_limit(f"the {config.source}", MAX_DOWNLOAD_BYTES, "Watch a smaller one")
    return response


def _place(url: str) -> str:
    """Gives an address without what may differ between visits, like a session's id or a version."""
    parts = urlsplit(url)
    host = (parts.hostname or "").removeprefix("www.")
    steps = unquote(parts.path).partition(";")[0].casefold().split("/")
    return "/".join([host, *(step for step in steps if step and not re.search(r"\d", step))])


def _read(response: Response, title: str, config: WatchConfig) -> Content:
    content_type = response.headers.get("Content-Type", "")
    if is_binary(response.body):
        if config.has_question or config.select or config.only_added:
            raise Unreadable("the page is not text, so it can be watched only for any change")
        return binary_content(title, response.body, config.page)
    text = decode(response.body, content_type)
    if config.select or _is_html(text, content_type):
        document = Document(text)
        title, text = document.title or title, document.visible_text(config.select)
    if not text.strip():
        what = "what 'select' finds on the page" if config.select else "the page"
        raise Unreadable(f"{what} has no visible text. Text that scripts add cannot be seen")
    return Content(title, text, config.page)


def _is_html(text: str, content_type: str) -> bool:
    media_type = content_type.partition(";")[0].lower()
    return "html" in media_type or (
        not media_type and "<" in text and not text.lstrip().startswith(("{", "["))
    )
