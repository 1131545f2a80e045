"""Turns a YAML syntax error into advice. If quotes would fix the line, it shows the corrected line."""

import json
import re

import yaml

from ivy_heartbeat.model.references import REFERENCE

MAX_DEPTH = 20
TOO_DEEP = f"YAML is nested past the limit of {MAX_DEPTH} levels. Flatten it"

# Keys whose values are never secret. The YAML did not parse, so there is no check type to ask.
_PUBLIC_KEYS = frozenset(
    {"cron", "senders", "from_filter", "me", "ignore_titles", "expect_text", "expect_json", "description"}
    | {"active_hours", "quiet_hours", "days", "name", "prompt", "folder", "calendar_name"}
)
_KEY_AND_VALUE = re.compile(r"(?:- +)?([\w-]{1,40}): +(.+)|- +(.+)")
_LIST_ITEM = re.compile(r"""(?:"[^"]*"|'[^']*'|[^,])+""")
_DOMAIN = re.compile(r"@[\w-]+(?:\.[\w-]+)+")
_LONGEST_EXAMINED = 2000


def explain_syntax(error: yaml.YAMLError, text: str) -> tuple[int, str]:
    """Gives the index of the line that is wrong, and what to do about it."""
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        before = text.encode()[: getattr(error, "position", 0)]
        return before.count(b"\n"), "this line holds a control character, which YAML forbids. Type it again"
    lines = text.rstrip("\n").split("\n")
    stopped_at = error.problem_mark.line
    if "nesting depth" in (error.problem or ""):  # the scanner reads ahead, and may meet its own limit first
        return stopped_at, TOO_DEEP
    began_at = error.context_mark.line if error.context_mark else stopped_at
    # The parser often notices a line late.
    for index in (stopped_at, began_at, stopped_at - 1):
        if 0 <= index < len(lines) and (advice := _advice(lines[index][:_LONGEST_EXAMINED])):
            return index, f"not valid YAML: {advice}"
    index = began_at if "simple key" in (error.context or "") else stopped_at
    # The C parser's phrases are fixed, and never quote the input.
    return min(index, len(lines) - 1), (
        f"not valid YAML ({error.problem}). Write each line as `key: value`, indented like its neighbours"
    )


def _advice(line: str) -> str:
    if line.lstrip(" ").startswith("\t"):
        return "the line is indented with a tab. Use spaces"
    line = line.strip()
    if line.startswith(("```", "~~~")):
        return "this is a Markdown fence. Remove it, or give a Markdown checklist a name that ends in .md"
    if re.match(r"[A-Za-z_]+:(?!//)\S", line):
        return "a space must follow the colon, as in `key: value`"
    found = _KEY_AND_VALUE.fullmatch(line)
    if not found or _is_yaml(line):
        return ""
    key, value = found[1] or "", (found[2] or found[3]).split(" #")[0].strip()
    if value.startswith("{") and "${" in value:
        return 'inside { }, put each value that holds a reference in quotes, like {key: "${env:NAME}"}'
    if value.startswith(("[", "{")) and not re.search(r"[\]}]", value):
        return "a bracket is not closed, or an item after it needs quotes"
    if value.startswith(('"', "'")):
        return (
            "its quotes do not pair up, or a backslash stands between double quotes."
            " Put the whole value in single quotes, and double any single quote inside it"
        )
    return f"this needs quotes. Write {f'{key}:' if key else '-'} {_with_quotes(key.lower(), value)}"


def _with_quotes(key: str, value: str) -> str:
    if value.startswith("[") and value.endswith("]"):
        items = (item.strip().strip("\"'") for item in _LIST_ITEM.findall(value[1:-1]))
        return f"[{', '.join(_quoted(key, item) for item in items)}]"
    return _quoted(key, value)


def _quoted(key: str, value: str) -> str:
    """Puts a value in quotes, or gives a placeholder if the value could be a secret."""
    public = key in _PUBLIC_KEYS or REFERENCE.fullmatch(value) or (not key and _DOMAIN.fullmatch(value))
    if public and "://" not in value:
        return json.dumps(value, ensure_ascii=False)
    return "'…'" if '"' in value or "\\" in value else '"…"'


def _is_yaml(line: str) -> bool:
    try:
        list(yaml.parse(line, yaml.CBaseLoader))
    except yaml.YAMLError:
        return False
    return True
