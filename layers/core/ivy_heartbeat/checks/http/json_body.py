"""`expect_json`: a JMESPath expression that must hold for the body.

In JMESPath `"ok"`, `ok` and `true` all name fields, and a missing field equals another missing field. So
`status != "down"` would always hold. Such comparisons are refused.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

from ivy_heartbeat.model.errors import InvalidInput

MAX_EXPRESSION_LENGTH = 2000
_HOW_TO_QUOTE = "Write text as 'ok', and other values as `true` or `5`"
_CONSTANTS = ("literal", "multi_select_dict", "multi_select_list")
_LOGIC = ("comparator", "and_expression", "or_expression", "not_expression")


def expression(typed: object) -> str | None:
    """Validates the expression as it was typed. Raises `ValueError`, for pydantic."""
    if typed is None or typed == "":
        return None
    if not isinstance(typed, str) or len(typed) > MAX_EXPRESSION_LENGTH:
        raise ValueError(
            f"should be a JMESPath expression like status == 'ok', at most {MAX_EXPRESSION_LENGTH} long"
        )
    import jmespath

    try:
        parsed = jmespath.compile(typed).parsed
        names = list(_compared_fields(parsed, nested=True))
    except (ValueError, RecursionError):
        raise ValueError(f"is not a JMESPath expression like status == 'ok'. {_HOW_TO_QUOTE}") from None
    if parsed["type"] in _CONSTANTS:
        raise ValueError("holds for any body. Write a test, like status == 'ok', and not the JSON to expect")
    for name in names:
        if name.lower() in ("true", "false", "null") or f'"{name}"' in typed:
            raise ValueError(f"compares with a field named {name}, not with that value. {_HOW_TO_QUOTE}")
    return typed


def fault(expected: str, body: str, scrub: Callable[[str], str]) -> str | None:
    """Says how the body fails the expression, or gives None if it passes.

    It never quotes the body: the API can edit the expression, and could then use it to read the body.
    """
    import jmespath
    from jmespath.exceptions import ArityError, UnknownFunctionError

    try:
        document = json.loads(body.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return "the body is not JSON"
    compiled = jmespath.compile(expected)
    for name in _compared_fields(compiled.parsed, nested=False):
        if not (isinstance(document, dict) and name in document):
            return f"the JSON has no field named {scrub(name)} to compare with. {_HOW_TO_QUOTE}"
    try:
        found = compiled.search(document)
    except (ArityError, UnknownFunctionError) as error:
        raise InvalidInput(f"expect_json: {error}. Correct the expression") from None
    except (ValueError, TypeError, ArithmeticError, RecursionError):
        return f"the JSON does not have the shape that {scrub(expected)} needs"
    return None if found else f"the JSON fails {scrub(expected)}"


def _compared_fields(node: Any, *, nested: bool) -> Iterator[str]:
    """Gives the field names on the right of comparisons. With `nested`, also in filters and functions."""
    if not isinstance(node, dict) or not (nested or node["type"] in _LOGIC):
        return
    if node["type"] == "comparator" and node["children"][1]["type"] == "field":
        yield node["children"][1]["value"]
    for child in node["children"]:
        yield from _compared_fields(child, nested=nested)
