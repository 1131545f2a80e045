"""`expect_json`: a JMESPath expression that must hold for the body.

In JMESPath `"ok"`, `ok` and `true` all name fields, and a missing field equals another missing field. So
`status != "down"` would always hold. Such comparisons are refused. Nor does '5' equal 5, so `n != '5'` would
hold for that very number. That shows only once there is a body, so the check then alerts.
"""

import contextlib
import functools
import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.text import counted, nearest
from ivy_heartbeat.system.secrets import Secrets

MAX_EXPRESSION_LENGTH = 2000
_MAX_QUOTED_LENGTH = 60
_MAX_QUOTED_EXPRESSION = 100  # a longer one would push the values off the end of the summary
_HOW_TO_QUOTE = "Write text as 'ok', and other values as `true` or `5`"
_MIXED_TYPES = f"compares text with a number or a boolean, which never equals it. {_HOW_TO_QUOTE}"
_TEXT_ORDER = "orders numbers as text, in which '10' comes before '9'. Write it like to_number(size) < `9`"
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_CONSTANTS = ("literal", "multi_select_dict", "multi_select_list")
_SELECTIONS = {"projection": "[*]", "filter_projection": "[?…]"}
_LOGIC = ("comparator", "and_expression", "or_expression", "not_expression")
_WRONG_SHAPE = (ValueError, TypeError, ArithmeticError, RecursionError)  # from evaluating an expression


def expression(typed: object) -> str | None:
    """Validates the expression as it was typed. Raises `ValueError`, for pydantic."""
    if typed is None or typed == "":
        return None
    if not isinstance(typed, str):
        raise ValueError("should be a JMESPath expression like status == 'ok'")
    if len(typed) > MAX_EXPRESSION_LENGTH:
        raise ValueError(f"is over the limit of {MAX_EXPRESSION_LENGTH} characters. Shorten it")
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


def bad_calls(expected: str) -> Iterator[str]:
    """Describes each call of an unknown function, or with the wrong number of arguments.

    JMESPath itself finds these only when a body leads it to the call.
    """
    if "(" not in expected:
        return
    import jmespath
    from jmespath.functions import Functions

    known: dict[str, Any] = Functions.FUNCTION_TABLE
    nodes: list[Any] = [jmespath.compile(expected).parsed]
    for node in nodes:  # the list grows as it is read
        nodes += [child for child in node["children"] if isinstance(child, dict)]
        if node["type"] != "function_expression":
            continue
        name, given = node["value"], len(node["children"])
        if name not in known:
            close = nearest(name, known)
            advice = f"Did you mean {close}()?" if close else "Correct it"
            yield f"JMESPath has no function {name}(). {advice}"
        elif given != len(takes := known[name]["signature"]) and not (given and takes[-1].get("variadic")):
            yield f"{name}() takes {counted(len(takes), 'argument')}, not {given}. Correct the call"


def fault(expected: str, body: str, secrets: Secrets) -> str | None:
    """Says how the body fails the expression, or gives None if it passes.

    It quotes the values that were compared. So it must not be shown for an expression that was set through
    the API, which could otherwise read the body.
    """
    import jmespath
    from jmespath.exceptions import ArityError, UnknownFunctionError

    scrub = secrets.scrub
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
    except _WRONG_SHAPE:
        return f"the JSON does not have the shape that {scrub(expected)} needs"
    quoted = scrub(expected) if len(expected) <= _MAX_QUOTED_EXPRESSION else "expect_json"
    for doubt, interpreter in _lenient_interpreters().items():
        with contextlib.suppress(*_WRONG_SHAPE):
            if bool(found) != bool(interpreter.visit(compiled.parsed, document)):
                return f"{quoted} {doubt}"
    if found:
        return None
    values = dict.fromkeys(_compared_values(compiled.parsed, document, secrets))
    if not values:
        return f"the JSON fails {scrub(expected)}"
    return f"the JSON fails {quoted}: {', '.join(values)}"


@functools.cache
def _lenient_interpreters() -> dict[str, Any]:
    """Gives interpreters that read '5' as 5, each under what to say if that changes the outcome."""
    from jmespath.functions import Functions, signature
    from jmespath.visitor import Options, TreeInterpreter

    exact = TreeInterpreter.COMPARATOR_FUNC

    def equal(one: object, other: object) -> bool:
        text, value = (one, other) if isinstance(one, str) else (other, one)
        if isinstance(text, str) and isinstance(value, int | float):
            return text == json.dumps(value)
        return bool(exact["eq"](one, other))

    def by_value(order: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        def compare(*sides: Any) -> Any:
            are_numbers = all(_NUMBER.fullmatch(str(side)) for side in sides)
            return order(*map(Decimal, map(str, sides))) if are_numbers else order(*sides)

        return compare

    class LenientFunctions(Functions):
        @signature({"types": ["array", "string"]}, {"types": []})
        def _func_contains(self, subject: Any, wanted: Any) -> bool:
            return wanted in subject or (
                isinstance(subject, list) and any(equal(wanted, each) for each in subject)
            )

    class Equating(TreeInterpreter):
        COMPARATOR_FUNC = exact | {"eq": equal, "ne": lambda one, other: not equal(one, other)}

    class Ordering(TreeInterpreter):
        COMPARATOR_FUNC = exact | {name: by_value(exact[name]) for name in ("lt", "lte", "gt", "gte")}

    return {_MIXED_TYPES: Equating(Options(custom_functions=LenientFunctions())), _TEXT_ORDER: Ordering()}


def _compared_values(node: Any, document: object, secrets: Secrets, wanted: bool = True) -> Iterator[str]:
    """Gives a phrase like "queue is 412" for each side of each comparison that did not come out as wanted.

    A function that stands as a test, like `starts_with(version, '2.')`, compares its arguments.
    """
    from jmespath.parser import ParsedResult

    if node["type"] not in ("comparator", "function_expression"):
        wanted = wanted != (node["type"] == "not_expression")
        for child in node["children"] if node["type"] in _LOGIC else ():
            yield from _compared_values(child, document, secrets, wanted)
        return
    # The whole expression may have stopped short of this comparison, which can therefore still fail.
    with contextlib.suppress(*_WRONG_SHAPE):
        if bool(ParsedResult("", node).search(document)) != wanted:
            for side in (each for each in node["children"] if each["type"] != "literal"):
                value = _described(ParsedResult("", side).search(document), secrets)
                yield f"{secrets.scrub(_name(side) or 'the value')} is {value}"


def _name(node: Any) -> str:
    """Spells a path like `db.pools[0].free`, or a function of one. Gives nothing for anything else."""
    if node["type"] in _SELECTIONS and (items := _name(node["children"][0])):
        part = _name(node["children"][1])
        return items + _SELECTIONS[node["type"]] + (part and f".{part}")
    if node["type"] in ("field", "index"):
        return str(node["value"]) if node["type"] == "field" else f"[{node['value']}]"
    if node["type"] not in ("subexpression", "index_expression", "function_expression"):
        return ""
    parts = [_name(child) for child in node["children"]]
    if not all(parts):
        return ""
    if node["type"] == "function_expression":
        return f"{node['value']}({', '.join(parts)})"
    return ("." if node["type"] == "subexpression" else "").join(parts)


def _described(value: object, secrets: Secrets) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else f"a list of {len(value)}"
    if isinstance(value, str):
        return f"'{secrets.excerpt(value, _MAX_QUOTED_LENGTH)}'"
    return "missing or null" if value is None else secrets.excerpt(json.dumps(value), _MAX_QUOTED_LENGTH)


def _compared_fields(node: Any, *, nested: bool) -> Iterator[str]:
    """Gives the field names on the right of comparisons. With `nested`, also in filters and functions."""
    if not isinstance(node, dict) or not (nested or node["type"] in _LOGIC):
        return
    if node["type"] == "comparator" and node["children"][1]["type"] == "field":
        yield node["children"][1]["value"]
    for child in node["children"]:
        yield from _compared_fields(child, nested=nested)
