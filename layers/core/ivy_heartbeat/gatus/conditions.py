"""Parses Gatus's conditions, like `[STATUS] == 200` or `len([BODY].items) > 0`."""

import operator
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import NamedTuple

from ivy_heartbeat.gatus.source import Unportable, has_variable, milliseconds

MAX_LENGTH = 2000

# In the order in which Gatus looks for them, each with the one that says the same with its sides swapped.
_OPERATORS = {"==": "==", "!=": "!=", "<=": ">=", ">=": "<=", ">": "<", "<": ">"}
_ORDERINGS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_PLACEHOLDERS = "STATUS|IP|RESPONSE_TIME|DNS_RCODE|DNS_ANSWER|CONNECTED|BODY|CONTEXT|\\w+_EXPIRATION"
_PLACEHOLDER = re.compile(rf"\[({_PLACEHOLDERS})\]([.\[].*)?", re.I | re.S)
_STARTS_A_CONDITION = rf"(?=(?:len\(|has\()?\[(?:{_PLACEHOLDERS})\])"
_GLOB_PART = re.compile(r"\\(.)|(\*+|\?|\[(?:\\.|[^\]\\])+\])|([^\[\\])|(.)", re.S)


class Subject(NamedTuple):
    """What a condition looks at."""

    placeholder: str  # in upper case, without its brackets
    path: str = ""  # into a JSON body
    function: str = ""  # `len` or `has`


class Comparison(NamedTuple):
    subject: Subject
    operator: str
    value: str

    @property
    def is_ordering(self) -> bool:
        return self.operator in _ORDERINGS

    @property
    def pattern(self) -> str | None:
        return _argument("pat", self.value)

    @property
    def choices(self) -> list[str]:
        """The values in `any(...)`, or else the one value."""
        listed = _argument("any", self.value)
        return [self.value] if listed is None else [each.strip() for each in listed.split(",")]

    @property
    def number(self) -> float:
        """The value as a number. A duration counts in milliseconds."""
        if re.fullmatch(r"-?\d{1,18}(?:\.\d{1,18})?", self.value, re.ASCII):
            return float(self.value)
        try:
            return milliseconds(self.value)
        except Unportable:
            raise Unportable("it compares with something that is neither a number nor a duration") from None

    def holds_for(self, found: int | str) -> bool:
        """Evaluates the comparison for a subject that has only a few possible values, like a status."""
        if self.is_ordering:
            return _ORDERINGS[self.operator](found if isinstance(found, int) else 0, self.number)
        if self.pattern is not None:
            is_equal = fnmatchcase(str(found), self.pattern.replace("[^", "[!"))
        else:
            is_equal = str(found).lower() in (each.strip("\"'").lower() for each in self.choices)
        return is_equal == (self.operator == "==")


def parse(condition: str) -> list[list[Comparison]]:
    """Gives the alternatives, each a list of comparisons that must all hold. Raises `Unportable`.

    Gatus takes one comparison. People also join several with && and ||, and those are read as they are meant.
    """
    if len(condition) > MAX_LENGTH:
        raise Unportable(f"it is over the limit of {MAX_LENGTH:,} characters")
    if has_variable(condition):
        raise Unportable("it holds a variable, and what a task expects may hold no reference")
    return [
        [_comparison(each) for each in re.split(rf" && +{_STARTS_A_CONDITION}", alternative)]
        for alternative in re.split(rf" \|\| +{_STARTS_A_CONDITION}", condition)
    ]


def subject(side: str) -> Subject | None:
    """Reads one side of a comparison. Gives None if it is a plain value."""
    function = next((name for name in ("len", "has") if _argument(name, side) is not None), "")
    found = _PLACEHOLDER.fullmatch(side[4:-1].strip() if function else side)
    return Subject(found[1].upper(), found[2] or "", function) if found else None


def glob_parts(pattern: str) -> list[tuple[bool, str]]:
    """Splits the argument of `pat` into plain texts and wildcards. A wildcard comes with True."""
    parts: list[tuple[bool, str]] = []
    for escaped, wildcard, plain, stray in _GLOB_PART.findall(pattern):
        if stray:
            raise Unportable("its pattern has a [ that is not closed, or ends in a backslash")
        if wildcard:
            parts.append((True, "*" if wildcard.startswith("*") else wildcard))
        elif parts and not parts[-1][0]:
            parts[-1] = (False, parts[-1][1] + escaped + plain)
        else:
            parts.append((False, escaped + plain))
    return parts


def _comparison(typed: str) -> Comparison:
    for space in (" ", ""):  # Gatus needs the spaces, but without them the meaning is as clear
        for sign, swapped in _OPERATORS.items():
            left, found, right = (each.strip() for each in f"{typed} ".partition(space + sign + space))
            if found and (about := subject(left)):
                return Comparison(about, sign, right)
            if found and (about := subject(right)):
                return Comparison(about, swapped, left)
    raise Unportable("it does not compare one of Gatus's placeholders with a value")


def _argument(function: str, typed: str) -> str | None:
    return typed[len(function) + 1 : -1] if typed.startswith(f"{function}(") and typed.endswith(")") else None
