"""Reads the structure in a text: JSON, the parts that `select` and `each` pick, and schema.org data."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit

from ivy_heartbeat.model.host import IMPORTING
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import Content, Item, Listing, Unreadable, digest, single_item
from ivy_heartbeat.watches.visible_text import Document, is_selector

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:["{\[\]]|[\w.+-]+\s*[,\]]))')
_JSON_LINE = re.compile(r'^\{ *".*', re.MULTILINE)
_ADDRESS = re.compile(r"""https?://(?:[^\s<>"()]|\([^\s<>"()]*\))+(?<![.,;:!?'\]])""")
_WORD = re.compile(r"[^\W\d]{4}")  # longer than a currency's code
_TITLE_KEYS = ("title", "name", "headline", "subject", "summary", "label", "id")
_LINK_KEYS = ("html_url", "url", "link", "href")
_SELECTED = "what 'select' finds on the page"
_MAX_LABEL_LENGTH = 60
_MAX_PATH_LENGTH = 300  # it is repeated on each line below it
# The schema.org properties that lead to a page's own offers, and not to those of related products.
_TO_OFFERS = ("@graph", "mainEntity", "hasVariant", "offers", "priceSpecification")
_FORMER_PRICE = re.compile("ListPrice|StrikethroughPrice|MSRP")
_IN_STOCK = dict.fromkeys(("instock", "limitedavailability", "onlineonly", "instoreonly"), True)
_IN_STOCK |= dict.fromkeys(("outofstock", "soldout", "discontinued", "reserved"), False)
_IN_STOCK |= dict.fromkeys(("backorder", "preorder", "presale", "madetoorder"), False)


def listing_of(
    whole: Content, config: WatchConfig, absolute: Callable[[str], str] = str, page: Document | None = None
) -> Listing:
    """Gives a text as one item or, with `each`, as many. `absolute` completes their links."""
    contents = contents_of(whole, config, page)
    if not splits(config):
        return single_item(contents[0])
    items = items_of((replace(each, link=absolute(each.link) or whole.link) for each in contents), config)
    return Listing(items, remarks=[] if items or config.each == "line" else ["'each' finds an empty list"])


def splits(config: WatchConfig) -> bool:
    """True if a text makes several items. Added lines are picked out later, from the whole of it."""
    return bool(config.each) and not config.follows_lines


def items_of(contents: Iterable[Content], config: WatchConfig) -> list[Item]:
    """Gives an item for each different text.

    Under a limit, each repeat of a bare number is an item too, since two articles can have one price.
    """

    def item(content: Content) -> Item:
        key = digest(*content.text.split())
        counts[key] += config.has_limit and not _WORD.search(content.text)
        return Item(digest(key, str(counts[key])) if counts[key] > 1 else key, lambda: content)

    counts: Counter[str] = Counter()
    return list({each.key: each for each in map(item, contents)}.values())


def contents_of(whole: Content, config: WatchConfig, page: Document | None = None) -> list[Content]:
    """Applies `select` and `each` to a text. `page` is given if it is known to be HTML."""
    selector = "" if config.each == "line" else config.each
    value = None if page else _json_in(whole, is_needed=bool(config.select or selector))
    if value is not None:
        value = _search("select", config.select, value)
        if selector:
            return [_from_json(whole, each) for each in _elements(_search("each", selector, value))]
        former_text = whole.former_text or whole.text
        whole = replace(_from_json(whole, value), title=whole.title, link=whole.link, former_text=former_text)
    elif page or config.select or selector:
        if not page and "<" not in whole.text:
            raise Unreadable(f"{whole.title} is not JSON or HTML. Only 'each: line' applies to other text")
        if not all(map(is_selector, filter(None, (config.select, selector)))):
            raise Unreadable(f"{whole.title} is not JSON, so JMESPath does not apply. For HTML, write CSS")
        page = page or Document(whole.text)
        if selector:
            return _from_html(whole, page, config)
        whole = replace(whole, title=page.title or whole.title, text=page.visible_text(config.select))
        # A shop's script often draws the whole page, whose schema.org data is there all the same.
        if not (whole.text.strip() or whole.prices or whole.in_stock is not None):
            raise Unreadable(f"{_SELECTED if config.select else 'the page'} has no visible text")
    elif (text := _JSON_LINE.sub(_respelled, whole.text)) != whole.text:
        whole = replace(whole, text=text, former_text=whole.former_text or whole.text)
    if not splits(config):
        return [whole]
    lines = filter(None, map(str.strip, whole.text.splitlines()))
    return [_part(whole, line, line, _first_address(line)) for line in lines]


def link_maker(base: str, address: str, *, is_secret: bool) -> Callable[[str], str]:
    """Gives a function that makes a link absolute, or gives nothing if it would show a private address.

    That is so if it takes on the path or query of `base`, or repeats a token from a secret `address`.
    """
    # Words like "releases" aside, any long part of a secret address may be what makes it private.
    tokens = re.findall(r"[\w%-]{8,}", " ".join(urlsplit(address)[2:4])) if is_secret else []
    private = [token for token in tokens if not re.fullmatch("[a-z]{,15}", token)]

    def absolute(link: str) -> str:
        with suppress(ValueError):
            whole = link and urljoin(base, link)
            if whole == urljoin(urljoin(base, "/"), link) and not any(token in whole for token in private):
                return whole
        return ""

    return absolute


def _part(whole: Content, title: str, text: str, link: str) -> Content:
    return Content(title, text, link, whole.modified_at, remark=whole.remark)


def _first_address(text: str) -> str:
    return found[0] if (found := _ADDRESS.search(text)) else ""


# JSON


def parse_json(text: str) -> Any:
    """Gives the object or list that a text spells. Raises `ValueError` or `RecursionError`."""
    if not _JSON_START.match(text):
        raise ValueError("it is no object or list")
    return json.loads(text, strict=False, parse_float=_number, object_pairs_hook=_object)


def is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return parse_json(text) is not None
    return False


def _json_in(whole: Content, *, is_needed: bool) -> Any:
    """Gives None for other text. So it does for damaged JSON, unless a selector needs its values."""
    try:
        return parse_json(whole.text)
    except (ValueError, RecursionError) as error:
        if is_needed and _JSON_START.match(whole.text):
            why = error if isinstance(error, ValueError) else "it is nested too deeply"
            raise Unreadable(f"the JSON in {whole.title} cannot be read: {why}") from None
        return None


def _number(spelling: str) -> float:
    number = float(spelling)
    return int(number) if number.is_integer() else number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Sorts the keys. One that is given twice gets a list of its values, so that neither is lost."""
    values: dict[str, list[Any]] = {}
    for key, value in pairs:
        values.setdefault(key, []).append(value)
    return {key: each[0] if len(each) == 1 else each for key, each in sorted(values.items())}


def _respelled(line: re.Match[str]) -> str:
    """Gives a line of JSON Lines in one spelling, whichever it came in."""
    try:
        return json.dumps(parse_json(line[0]), ensure_ascii=False)
    except (ValueError, RecursionError):
        return line[0]


def _search(key: str, expression: str, value: Any) -> Any:
    if not expression:
        return value
    with IMPORTING:
        import jmespath
    try:
        found = jmespath.search(expression, value)
    except (ValueError, TypeError, ArithmeticError, RecursionError):
        raise Unreadable(f"the source is JSON, and '{key}' is not JMESPath that fits it") from None
    if found is None:
        raise Unreadable(f"'{key}' finds nothing in the JSON. Without it, `watch preview` shows the keys")
    return found


def _elements(found: Any) -> list[Any]:
    if not isinstance(found, list | dict):
        raise Unreadable("'each' finds one value in the JSON, and not a list. For one value, use 'select'")
    return found if isinstance(found, list) else [{key: value} for key, value in found.items()]


def _from_json(whole: Content, value: Any) -> Content:
    text = "\n".join(_json_lines(value))
    link = _field(value, _LINK_KEYS) or _first_address(text)
    content = _part(whole, _field(value, _TITLE_KEYS) or ", ".join(text.splitlines()), text, link)
    return replace(content, prices=(text,)) if type(value) in (int, float) else content


def _field(value: Any, keys: tuple[str, ...]) -> str:
    """Gives the first of these fields that an object has as a text or a whole number."""
    fields = map(value.get, keys) if isinstance(value, dict) else ()
    return next((str(each) for each in fields if each and type(each) in (str, int)), "")


def _json_lines(whole: Any) -> Iterator[str]:
    """Gives a line for each value, like `services[db]."status": "down"`.

    An element of a list goes by its name if it has one, so that adding one changes no other's lines.
    """
    stack: list[tuple[str, str | None, Any]] = [("", None, whole)]  # the path to a key, the key, its value
    while stack:
        path, key, value = stack.pop()
        inner = ".".join(filter(None, (path, key)))
        inner = inner if len(inner) <= _MAX_PATH_LENGTH else digest(inner)
        if value and isinstance(value, dict):
            stack += [(inner, name, each) for name, each in reversed(value.items())]
        elif value and isinstance(value, list):
            for index, each in reversed(list(enumerate(value))):
                name = _field(each, _TITLE_KEYS)
                place = f"{inner}[{name if 0 < len(name) <= _MAX_LABEL_LENGTH else index}]"
                stack.append((place, None, each) if isinstance(each, dict | list) else (path, key, each))
        elif key is None:
            yield f"{path} {_spelled(value)}".lstrip()
        else:
            quote = '"' * isinstance(value, str)
            yield f'{path and path + "."}"{key}": {quote}{_spelled(value)}{quote}'


def _spelled(value: Any) -> str:
    if isinstance(value, float):
        return f"{Decimal(str(value)):f}"
    return value if isinstance(value, str) else json.dumps(value)


# HTML


def _from_html(whole: Content, page: Document, config: WatchConfig) -> list[Content]:
    selector = f":is({config.select}) :is({config.each})" if config.select else config.each
    contents = []
    for node in page.shown(selector) if page.tree.css_first(selector) else ():
        if text := page.text_of(node).strip():
            links = [
                each
                for each in (*node.css("a[href]"), *(up for up in _ancestors(node) if up.tag == "a"))
                if not re.match(r"(?i)\s*(#?$|javascript:|mailto:|tel:)", each.attributes.get("href") or "")
            ]
            names = (page.text_of(each).strip() for each in node.css("h1, h2, h3, h4, h5, h6"))
            title = next(filter(None, names), text).splitlines()[0]
            link = (links[0].attributes["href"] or "").strip() if links else _first_address(text)
            contents.append(_part(whole, title, text, link))
    if not contents:
        raise Unreadable(
            "'each' finds nothing with text. Check its spelling, and whether the layout has changed. "
            "If the list can be empty, also select what is shown then, like 'li.job, .no-jobs'"
        )
    return contents


def _ancestors(node: "LexborNode") -> Iterator["LexborNode"]:
    while node.parent:
        yield (node := node.parent)


def with_offers(content: Content, page: Document) -> Content:
    """Adds the prices and the availability that a page states by schema.org, as JSON-LD or as microdata."""
    offers = list(_json_ld(page))

    def stated(name: str) -> list[str]:
        values = [each for offer in offers for each in _as_list(offer.get(name))]
        values = [
            each.get("@id") or each.get("@value") if isinstance(each, dict) else each for each in values
        ]
        return [_spelled(each) for each in values if each not in (None, "")] or list(_microdata(page, name))

    names = (re.split("[/:]", each)[-1].replace(" ", "").lower() for each in stated("availability"))
    stock = [_IN_STOCK[name] for name in names if name in _IN_STOCK]
    prices = tuple(dict.fromkeys(stated("lowPrice") or stated("price")))
    return replace(content, prices=prices, in_stock=any(stock) if stock else None)


def _json_ld(page: Document) -> Iterator[dict[str, Any]]:
    nodes: list[Any] = []
    for script in page.tree.css('script[type^="application/ld+json" i]'):
        with suppress(ValueError, RecursionError):  # a rule that is left with no price says so
            nodes += _as_list(parse_json(script.text()))
    for node in nodes:  # the list grows as it is read
        if isinstance(node, dict) and not _FORMER_PRICE.search(str(node.get("priceType"))):
            yield node
            keys = [key for key in _TO_OFFERS if key != "priceSpecification" or "price" not in node]
            nodes += [each for key in keys for each in _as_list(node.get(key, []))]


def _microdata(page: Document, name: str) -> Iterator[str]:
    for node in page.tree.css(f"[itemprop~={name}]"):
        scopes = (each.attributes for each in _ancestors(node) if "itemscope" in each.attributes)
        if all(scope.get("itemprop") in (None, *_TO_OFFERS) for scope in scopes):
            value = node.attributes.get("content") or node.attributes.get("href") or node.text()
            yield from filter(None, [value.strip()])


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
