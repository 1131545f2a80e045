"""Writes a comparison with a part of a JSON body as a JMESPath expression, for `expect_json`.

Gatus turns every value into text before it compares, so `true` equals "true" and 5 equals "5". JMESPath
keeps types apart, and so the expressions convert.
"""

import json
import re

from ivy_heartbeat.gatus.conditions import Comparison, glob_parts, subject
from ivy_heartbeat.gatus.source import Unportable

_STEP = re.compile(r"""\.?\[(\d{1,9})\]|\.?\["([^"]*)"\]|\.?\['([^']*)'\]|\.([^.\[\]]+)""", re.ASCII)
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d{1,18})?", re.ASCII)


def json_test(comparison: Comparison) -> str:
    """Raises `Unportable`. The expression may be joined to others with && as it is."""
    path = _path(comparison.subject.path)
    if comparison.subject.function == "has":
        return _presence(path, comparison)
    if comparison.operator == "!=":
        return f"!({json_test(comparison._replace(operator='=='))})"
    if subject(comparison.value) or comparison.subject.function == "len" or comparison.is_ordering:
        return _measured(path, comparison)
    if comparison.pattern is not None:
        return _matches(path, comparison.pattern)
    tests = [_equals(path, each) for each in comparison.choices]
    return tests[0] if len(tests) == 1 else f"({' || '.join(tests)})"


def _path(typed: str) -> str:
    path, position = "", 0
    while position < len(typed):
        if not (step := _STEP.match(typed, position)):
            raise Unportable("its JSON path is not one that Gatus can follow")
        key, position = step[step.lastindex or 0], step.end()
        if step[1]:
            path += f"[{int(key)}]"
        else:
            is_plain = re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII)
            path += ("." if path else "") + (key if is_plain else json.dumps(key, ensure_ascii=False))
    return path


def _presence(path: str, comparison: Comparison) -> str:
    if comparison.holds_for("true") == comparison.holds_for("false"):
        raise Unportable("has() gives true or false")
    return f"{path} {'!=' if comparison.holds_for('true') else '=='} `null`"


def _measured(path: str, comparison: Comparison) -> str:
    """Compares numbers, lengths, or two parts of the body."""
    convert = "to_number" if comparison.is_ordering else "to_string"
    left, other = _measure(path, comparison.subject.function, convert), subject(comparison.value)
    guards = [f"{path} != `null`"] if comparison.subject.function or other else []
    if other and other.placeholder == "BODY" and other.path and other.function != "has":
        if other.function != comparison.subject.function:
            left, convert = _measure(path, comparison.subject.function, "to_number"), "to_number"
        guards.append(f"{_path(other.path)} != `null`")
        test = f"{left} {comparison.operator} {_measure(_path(other.path), other.function, convert)}"
    elif not all(map(_NUMBER.fullmatch, comparison.choices)):
        raise Unportable("it compares a part of the body with something that is not a plain number")
    else:
        tests = [f"{left} {comparison.operator} `{each}`" for each in comparison.choices]
        test = tests[0] if len(tests) == 1 else f"({' || '.join(tests)})"
    return " && ".join([*guards, test])


def _measure(path: str, function: str, convert: str) -> str:
    # Gatus's `len` counts the items of a list, and the characters of anything else.
    return f"length(not_null({path}[*], to_string({path})))" if function else f"{convert}({path})"


def _equals(path: str, value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        return f"{path} == {_literal(value[1:-1])}"
    if value == "null":
        return f"{path} == `null`"
    if _NUMBER.fullmatch(value) and "." not in value:
        return f"to_number({path}) == `{value}`"
    if value in ("true", "false", "[]") or value.startswith("{") or _NUMBER.fullmatch(value):
        return f"to_string({path}) == {_literal(value)}"
    if value.startswith("["):
        raise Unportable("it compares with a list as Go prints it")
    return f"{path} == {_literal(value)}"


def _matches(path: str, pattern: str) -> str:
    parts = glob_parts(pattern)
    shape = "".join(part if is_wildcard else "t" for is_wildcard, part in parts)
    texts, found = [part for is_wildcard, part in parts if not is_wildcard], f"to_string({path})"
    if shape in ("", "t"):
        return f"{found} == {_literal(''.join(texts))}"
    functions = {"*": [], "t*": ["starts_with"], "*t": ["ends_with"], "*t*": ["contains"]}
    functions["t*t"] = ["starts_with", "ends_with"]
    if shape not in functions:
        raise Unportable("in a JSON value, only a pattern like a*, *a, *a* or a*b can be matched")
    tests = [f"{name}({found}, {_literal(each)})" for name, each in zip(functions[shape], texts, strict=True)]
    if shape == "t*t":  # the start and the end may not overlap
        tests.append(f"length({found}) >= `{len(''.join(texts))}`")
    return " && ".join([f"{path} != `null`", *tests])


def _literal(text: str) -> str:
    if re.search(r"['\\]", text):
        return "`" + json.dumps(text, ensure_ascii=False).replace("`", "\\u0060") + "`"
    return f"'{text}'"
