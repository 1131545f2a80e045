"""The text that a reader sees in an HTML document: a line for each block, and for each row of a table."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import islice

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
# What a page shows until its script has run. The browser searches for it too, so it has to fit JavaScript.
PLACEHOLDER = re.compile(
    r"^\W*(?:loading|please wait|(?:wird ge)?laden|lädt|chargement|cargando|carregando|caricamento)\b.{0,30}$"
    r"|(?:enable|requires?|turn on) javascript|javascript (?:is )?(?:required|disabled)",
    re.IGNORECASE | re.MULTILINE,
)
MAX_SHELL_LENGTH = 2000  # a page with more text than this is not only waiting for its script
_HIDES = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse))", re.IGNORECASE)
_SHOWS = re.compile(r"(?<![\w-])(?:display|visibility)\s*:", re.IGNORECASE)
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_CSS_PIECE = re.compile(r"([^{}]*)([{}]|\Z)")
_CLASS_OR_ID = re.compile(r"[.#][\w-]+")
_KEEP_SPACING = ("pre", "textarea")
_MAY_HIDE = ",".join([*_NEVER_SHOWN, "dialog", "[hidden]", "[style]"])
_MOST_NAMES = 100  # in a selector; with more, it is quicker to look at each element that has a name
# Marks in the gathered text. Each starts with a NUL, which the parser leaves in no text of the page's own.
_JOINT, _BREAK, _KEEP, _END_KEEP = "\0j", "\0b", "\0k", "\0e"
_EDGES: dict[str | None, str] = {**dict.fromkeys(_SET_APART, " "), **dict.fromkeys(_BLOCKS, _BREAK)}
_SPACING_MARKS = re.compile(f"({_KEEP}|{_END_KEEP})")


def is_selector(text: str) -> bool:
    try:
        LexborHTMLParser("").css(text)
    except SelectolaxError:
        return False
    return True


def within_nesting_limit(html: str) -> str:
    """Gives the HTML up to the point at which too many tags are open. That is nearly always all of it."""
    if html.count("<") - html.count("</") <= MAX_OPEN_TAGS:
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
        self.tree = LexborHTMLParser(html)
        self._hiding, self._showing = _names_in_rules(self.tree)
        named = [f'[{"id" if name[0] == "#" else "class"}*="{name[1:]}"]' for name in self._hiding]
        self._may_hide = ",".join([_MAY_HIDE, *(named if len(named) <= _MOST_NAMES else ["[class],[id]"])])
        self._in_pre: dict[int, bool] = {}

    @property
    def title(self) -> str:
        title = self.tree.css_first("head > title")
        return title.text().strip() if title else ""

    def visible_text(self, selector: str = "") -> str:
        """Gives the text of the whole document, or of the elements that the selector finds."""
        if selector:
            return "".join(f"\n{self.text_of(node)}\n" for node in self.shown(selector))
        return self.text_of(self.tree.root) if self.tree.root else ""

    def shown(self, selector: str) -> list[LexborNode]:
        """Gives the visible elements that the selector finds, without those that lie inside another."""
        found = {node.mem_id: node for node in self.tree.css(selector)}
        if not found:
            raise Unreadable("'select' finds nothing on the page. The page may have changed its layout")
        covers: dict[int, bool] = {}
        return [
            node
            for node in found.values()
            if not self._is_hidden(node)
            and not _lies_in(node, lambda outer: outer.mem_id in found or self._is_hidden(outer), covers)
        ]

    def text_of(self, element: LexborNode) -> str:
        """Gives the visible text in an element.

        The parser gathers it, which is several times quicker than a walk in Python. So a copy loses what is
        hidden, and gets marks for the layout.
        """
        copy = element.clone()
        for node in reversed(copy.css(self._may_hide)):
            if node.mem_id != copy.mem_id and self._is_hidden(node):
                node.decompose(recursive=False)
        for node in [node for node in islice(copy.traverse(), 1, None) if node.tag in _EDGES]:
            before, after = _marks(node, _EDGES[node.tag])
            node.insert_before(before)
            node.insert_after(after)
        before, after = _marks(copy, "")
        depth = int(_lies_in(element, lambda outer: outer.tag in _KEEP_SPACING, self._in_pre))
        pieces = []
        for piece in _SPACING_MARKS.split(_JOINT.join([before, copy.text(separator=_JOINT), after])):
            if piece in (_KEEP, _END_KEEP):
                depth += 1 if piece == _KEEP else -1
            else:  # the joints keep `split` from dropping the spacing at either end
                pieces.append(piece if depth else " ".join(f"{_JOINT}{piece}{_JOINT}".split()))
        return "".join(pieces).replace(_JOINT, "").replace(_BREAK, "\n")

    def _is_hidden(self, node: LexborNode) -> bool:
        tag, attributes = node.tag, node.attributes
        if tag in _NEVER_SHOWN or (tag == "dialog" and "open" not in attributes):
            return True
        if tag in ("html", "body"):  # pages hide these until their scripts have run
            return False
        style = attributes.get("style")
        if "hidden" in attributes or (style and _HIDES.search(style)):
            return True
        if not self._hiding or (style and _SHOWS.search(style)):
            return False
        names = [f".{name}" for name in (attributes.get("class") or "").split()]
        names.append(f"#{attributes.get('id')}")
        return not self._hiding.isdisjoint(names) and self._showing.isdisjoint(names)


def _lies_in(node: LexborNode, matches: Callable[[LexborNode], bool], known: dict[int, bool]) -> bool:
    """True if an element around the node matches. With `known`, each is looked at once for all nodes."""
    unknown, outer = [], node.parent
    while outer and outer.is_element_node and outer.mem_id not in known:
        unknown.append(outer)
        outer = outer.parent
    answer = known.get(outer.mem_id, False) if outer else False
    for each in reversed(unknown):
        answer = known[each.mem_id] = answer or matches(each)
    return answer


def _marks(node: LexborNode, edge: str) -> tuple[str, str]:
    """Gives what stands before and after an element's text. A button written as <input> adds its words."""
    tag = node.tag
    if tag == "input" and (node.attributes.get("type") or "").lower() in ("submit", "button"):
        return edge + _KEEP + (node.attributes.get("value") or "") + _END_KEEP, edge
    return (edge + _KEEP, _END_KEEP + edge) if tag in _KEEP_SPACING else (edge, edge)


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
