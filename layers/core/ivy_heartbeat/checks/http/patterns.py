"""`expect_regex`: regular expressions that cannot hang the process.

Python's `re` can take exponential time, and holds the interpreter while it does. RE2's time grows in step
with the text, and other threads run meanwhile.
"""

import re
from typing import Any

MAX_PATTERN_LENGTH = 1000
# At worst, each character of the body costs one step for each instruction of the compiled pattern.
_MAX_INSTRUCTIONS = 5000
_UNSUPPORTED = re.compile(r"\(\?(?:<?[=!]|P=)|\\[1-9k]")


def compiled(pattern: str) -> Any:
    """Raises `ValueError`, for pydantic, if the pattern cannot be used."""
    import re2

    if len(pattern) > MAX_PATTERN_LENGTH:
        raise ValueError(f"is over the limit of {MAX_PATTERN_LENGTH} characters. Shorten it")
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        regex = re2.compile(pattern, options)
    except (re2.error, UnicodeError) as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else "not text"
        advice = (
            "Look-ahead, look-behind and back-references are not supported"
            if _UNSUPPORTED.search(pattern)
            else "Put a backslash before a sign like ( or * that stands for itself"
        )
        raise ValueError(
            f"is not a regular expression in RE2's syntax ({reason.partition(':')[0]}). {advice}"
        ) from None
    if regex.programsize > _MAX_INSTRUCTIONS:
        raise ValueError("is too complex. Use smaller counts in {...}")
    return regex


def matches(pattern: str, text: str, *, truncated: bool) -> bool:
    """True if the pattern matches anywhere in the text.

    If the text was truncated, a match that reaches its end does not count: `$` would match at the cut.
    """
    encoded = text.encode(errors="replace")
    found = compiled(pattern).search(encoded)
    return found is not None and not (truncated and found.end() == len(encoded))
