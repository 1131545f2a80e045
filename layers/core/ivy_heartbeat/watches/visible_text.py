"""The text that a reader sees in an HTML document: a line for each block, and for each row of a table."""

import re
from collections import Counter

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from ivy_heartbeat.watches.items import Unreadable

MAX_OPEN_TAGS = 5000  # the parser's time grows with the square of the nesting

_NEVER_SHOWN = frozenset(
    ["head", "title", "script", "style", "template", "noscript", "iframe", "datalist", "desc", "metadata"]
)
_BLOCKS = frozenset(
    re.findall(
        r"\w+",
        "address article aside blockquote br caption center dd details dialog div dl dt fieldset figcaption "
        "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol option p pre "
        "section summary table tr ul",
    )
)
_SET_APART = frozenset(["td", "th", "button", "select", "textarea", "input", "img", "text"])
_NEED_NO_END = frozenset(
    re.findall(
        r"\w+",
        "area base br col dd dt embed hr img input li link meta option p param source td th tr track wbr "
        "path circle rect line polygon polyline ellipse stop use",
    )
)
_TAG = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9-]{0,40})")
_HIDES = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse))", re.IGNORECASE)
_SHOWS = re.compile(r"(?<![\w-])(?:display|visibility)\s*:", re.IGNORECASE)
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_CSS_PIECE = re.compile(r"([^{}]*)([{}]|\Z)")
_CLASS_OR_ID = re.compile(r"[.#][\w-]+")
_SPACING = re.compile(r"\s+")


def is_selector(text: str) -> bool:
    try:
        LexborHTMLParser("").css(text)
    except SelectolaxError:
        return False
    return True


def within_nesting_limit(html: str) -> str:
    """Gives the HTML up to the point at which too many tags are open. That is nearly always all of it."""
    if html.count("<") <= MAX_OPEN_TAGS:
        return html
    open_tags: Counter[str] = Counter()
    depth = 0
    for tag in _TAG.finditer(html):
        name = tag[2].lower()
        step = -bool(open_tags[name]) if tag[1] else name not in _NEED_NO_END
        open_tags[name] += step
        if (depth := depth + step) > MAX_OPEN_TAGS:
            return html[: tag.start()]
    return html


class Document:
    def __init__(self, html: str) -> None:
        if len(within_nesting_limit(html)) < len(html):
            raise Unreadable(f"the HTML is over the limit of {MAX_OPEN_TAGS:,} tags open at once")
        self._tree = LexborHTMLParser(html)
        self._hiding, self._showing = _names_in_rules(self._tree)

    @property
    def title(self) -> str:
        title = self._tree.css_first("head > title")
        return title.text().strip() if title else ""

    def visible_text(self, selector: str = "") -> str:
        """Gives the text of the whole document, or of the elements that the selector finds."""
        selected = {node.mem_id for node in self._tree.css(selector)} if selector else set()
        if selector and not selected:
            raise Unreadable("'select' finds nothing on the page. The page may have changed its layout")
        pieces: list[str] = []
        # A stack, since pages nest deeper than Python recurses. It holds texts to add, and nodes with
        # whether they are wanted and whether they are inside <pre>.
        stack: list[str | tuple[LexborNode, bool, bool]] = []
        stack += [(self._tree.root, not selector, False)] if self._tree.root else []
        while stack:
            top = stack.pop()
            if isinstance(top, str):
                pieces.append(top)
                continue
            node, wanted, keeps_breaks = top
            if node.is_text_node and wanted:
                text = node.text_content or ""
                pieces.append(text if keeps_breaks else _SPACING.sub(" ", text))
            elif node.is_element_node and not self._is_hidden(node):
                tag, starts = node.tag, not wanted and node.mem_id in selected
                edge = "\n" if starts or tag in _BLOCKS else " " if tag in _SET_APART else ""
                pieces.append(edge + _label(node) if wanted or starts else "")
                stack.append(edge)
                inside = (wanted or starts, keeps_breaks or tag in ("pre", "textarea"))
                stack += reversed([(child, *inside) for child in node.iter(include_text=True)])
        return "".join(pieces)

    def _is_hidden(self, node: LexborNode) -> bool:
        attributes = node.attributes
        if node.tag in _NEVER_SHOWN or (node.tag == "dialog" and "open" not in attributes):
            return True
        if node.tag in ("html", "body"):  # pages hide these until their scripts have run
            return False
        style = attributes.get("style") or ""
        if "hidden" in attributes or _HIDES.search(style):
            return True
        if not self._hiding or _SHOWS.search(style):
            return False
        classes = (attributes.get("class") or "").split()
        names = {f"#{attributes.get('id')}", *(f".{name}" for name in classes)}
        return bool(names & self._hiding) and not names & self._showing


def _label(node: LexborNode) -> str:
    """Gives the words on a button that is written as <input>."""
    if node.tag != "input" or (node.attributes.get("type") or "").lower() not in ("submit", "button"):
        return ""
    return node.attributes.get("value") or ""


def _names_in_rules(tree: LexborHTMLParser) -> tuple[set[str], set[str]]:
    """Gives the classes and ids that the page's own <style> hides, and those that some rule may show.

    Only a plain rule like `.sold { display: none }` counts as hiding. In doubt, text is taken as visible.
    """
    hiding: set[str] = set()
    showing: set[str] = set()
    for style in tree.css("style"):
        is_conditional = style.attributes.get("media") not in (None, "all", "screen")
        is_conditional |= style.parent is not None and style.parent.tag == "noscript"
        selectors: list[str] = []  # of the open blocks
        for text, brace in _CSS_PIECE.findall(_CSS_COMMENT.sub("", style.text())):
            if brace == "{":
                selectors.append(text.rpartition(";")[2])
            elif selectors:
                selector = selectors.pop()
                if not _HIDES.search(text):
                    showing.update(_CLASS_OR_ID.findall(selector) if _SHOWS.search(text) else ())
                elif not selectors and not is_conditional:
                    hiding.update(filter(_CLASS_OR_ID.fullmatch, map(str.strip, selector.split(","))))
    return hiding, showing
