"""`page`: the visible text of a web page, or the values of its JSON."""

import re
from contextlib import suppress
from functools import partial
from urllib.parse import unquote, urljoin, urlsplit

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.host import IMPORTING
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.net.messages import Response
from ivy_heartbeat.net.text import decode
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import (
    Content,
    Hints,
    Listing,
    Unreadable,
    binary_content,
    digest,
    is_binary,
    single_item,
)
from ivy_heartbeat.watches.sources.download import download
from ivy_heartbeat.watches.structure import is_json, link_maker, listing_of, with_offers
from ivy_heartbeat.watches.visible_text import MAX_SHELL_LENGTH, PLACEHOLDER, Document

_TRY_RENDER = "If a script draws the page, set 'render: true'"
_TRY_WAIT_FOR = "Set 'wait_for' to something that only the finished page has"
_EMPTY_APP = ":is(#root, #app, #__next, #__nuxt, app-root):empty"


def list_items(config: WatchConfig, context: CheckContext, hints: Hints) -> Listing:
    if not config.render:
        return download(config.page, config, context, hints, partial(_downloaded, config, context))
    with IMPORTING:
        from ivy_heartbeat.watches.browser import rendered
    html, final_url = rendered(config.page, config, context)
    return _located(_read(html, "text/html", final_url, config, context), final_url, config, context)


def _downloaded(config: WatchConfig, context: CheckContext, response: Response) -> Listing:
    content_type = response.header("content-type")
    if not is_binary(response.body):
        listing = _read(
            decode(response.body, content_type), content_type, response.final_url, config, context
        )
    elif config.has_question or config.select or config.each or config.only_added:
        raise Unreadable("the page is not text, so it can be watched only for any change")
    else:
        listing = single_item(binary_content(_name(config, context), response.body, config.page))
    return _located(listing, response.final_url, config, context)


def _is_public(config: WatchConfig, context: CheckContext) -> bool:
    """An address with a secret in it is not quoted, since a part of a secret would not be scrubbed."""
    return bool(config.page == context.task.config["page"])


def _name(config: WatchConfig, context: CheckContext) -> str:
    return (_is_public(config, context) and urlsplit(config.page).hostname) or context.task.name


def _located(listing: Listing, final_url: str, config: WatchConfig, context: CheckContext) -> Listing:
    """Adds where the page's address leads."""
    place, is_public = _place(final_url), _is_public(config, context)
    if place != _place(config.page):
        final = urlsplit(final_url)
        where = f"to {final.hostname}{final.path.partition(';')[0]}" if is_public else "elsewhere"
        text = f"Its address leads {where}, and the watch reads that page. It may want you to sign in."
        listing = replace(
            listing,
            redirect=Content(_name(config, context), text, config.page, remark="now leads elsewhere"),
            remarks=[f"the page leads {where}", *listing.remarks],
        )
    return replace(listing, destination=digest(place))


def _place(url: str) -> str:
    """Gives an address without what may differ between visits, like a session's id or a version."""
    parts = urlsplit(url)
    host = (parts.hostname or "").removeprefix("www.")
    steps = unquote(parts.path).partition(";")[0].casefold().split("/")
    return "/".join([host, *(step for step in steps if step and not re.search(r"\d", step))])


def _read(
    text: str, content_type: str, final_url: str, config: WatchConfig, context: CheckContext
) -> Listing:
    whole = Content(_name(config, context), text, config.page)
    is_html = (_is_html(text, content_type) and not is_json(text)) or not text.strip()
    page = Document(text) if is_html else None
    if page and config.reads_schema:
        whole = with_offers(whole, page)
    base = page.tree.css_first("base[href]") if page and config.each else None
    # A finding links to a public page anyway, so its links may take on its path.
    is_shown = _is_public(config, context) and _place(final_url) == _place(config.page)
    completed = link_maker(final_url, config.page, is_secret=not _is_public(config, context))

    def absolute(link: str) -> str:
        with suppress(ValueError):
            link = link and urljoin((base and base.attributes["href"]) or "", link)
            return completed(link) or (urljoin(final_url, link) if link and is_shown else "")
        return ""

    may_be_drawn = page and page.tree.css_first("script:not([type*=json])")
    try:
        listing = listing_of(whole, config, absolute, page)
    except Unreadable as error:
        raise Unreadable(f"{error}. {_TRY_RENDER}") if page and not config.render else error from None
    if page and may_be_drawn and not config.reads_schema and _awaits_script(listing, page):
        advice = _TRY_WAIT_FOR if config.render else _TRY_RENDER
        return replace(listing, remarks=[f"the page seems to be still loading. {advice}"])
    return listing


def _awaits_script(listing: Listing, page: Document) -> bool:
    text = "\n".join(item.read().text for item in listing.items)
    return len(text) <= MAX_SHELL_LENGTH and bool(PLACEHOLDER.search(text) or page.tree.css_first(_EMPTY_APP))


def _is_html(text: str, content_type: str) -> bool:
    media_type = content_type.partition(";")[0].lower()
    return "html" in media_type or (
        not media_type and "<" in text and not text.lstrip().startswith(("{", "["))
    )
