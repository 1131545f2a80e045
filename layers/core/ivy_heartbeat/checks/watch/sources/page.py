"""`page`: one item, the visible text of a web page."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.watch.config import WatchConfig
from ivy_heartbeat.checks.watch.items import (
    Content,
    Hints,
    Listing,
    Unreadable,
    binary_content,
    is_binary,
    single_item,
)
from ivy_heartbeat.checks.watch.sources.download import download
from ivy_heartbeat.checks.watch.sources.visible_text import Document
from ivy_heartbeat.net.text import decode


@contextmanager
def open_items(config: WatchConfig, context: CheckContext, _hints: Hints) -> Iterator[Listing]:
    yield single_item(_read(config, context))


def _read(config: WatchConfig, context: CheckContext) -> Content:
    response = download(config.page, config, context)
    content_type = response.headers.get("Content-Type", "")
    # An address with a secret in it gives no title, since a part of a secret would not be scrubbed.
    title = urlsplit(config.page).hostname if config.page == context.task.config["page"] else ""
    title = title or context.task.name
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
