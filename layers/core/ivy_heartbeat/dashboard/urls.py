"""Reads the query string, and builds links and redirects.

A *target* is a path with its query, as routes are written: `/task?name=Disk`. An *href* is a target with
the prefix that the browser sees before it, such as API Gateway's stage: `/live/task?name=Disk`.
"""

import re
from urllib.parse import parse_qsl, quote, urlencode

from flask import redirect, request
from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard.context import current
from ivy_heartbeat.dashboard.sessions import set_flash
from ivy_heartbeat.model.errors import InvalidInput

_LOCAL_PATH = re.compile(r"/|(/[A-Za-z0-9_-]+)+")
_CURSOR = re.compile(r"[ -~]{1,200}")


def query() -> dict[str, str]:
    """The query string. Of a repeated parameter, the last value counts."""
    return dict(request.args.items(multi=True))


def arg(name: str) -> str:
    return query().get(name, "")


def cursor(name: str = "cursor") -> str | None:
    if arg(name) and not _CURSOR.fullmatch(arg(name)):
        raise InvalidInput("this address names no place in the list. Start from its first page")
    return arg(name) or None


def page_number(name: str = "page") -> int:
    return int(arg(name)) if re.fullmatch("[1-9][0-9]{0,5}", arg(name)) else 1


def target(path: str, /, **parameters: object) -> str:
    """Joins a path and its query. Empty values are left out."""
    given = {name: value for name, value in parameters.items() if value}
    return f"{path}?{urlencode(given, quote_via=quote, errors='replace')}" if given else path


def split_target(untrusted: str) -> tuple[str, dict[str, str]]:
    """The path and query of a target that a browser sent. One that could lead off the site becomes `/`."""
    path, _, parameters = untrusted.partition("?")
    return (path, dict(parse_qsl(parameters))) if _LOCAL_PATH.fullmatch(path) else ("/", {})


def this_target(**changes: object) -> str:
    """The page being shown, with these parameters changed."""
    return target(quote(request.path), **(query() | changes))


def href(path: str, /, **parameters: object) -> str:
    return quote(request.script_root) + target(path, **parameters)


def this_href(**changes: object) -> str:
    return href(this_target(**changes))


def safe_href(untrusted: str) -> str:
    """A link to a target that a browser sent. It always stays within the dashboard."""
    path, parameters = split_target(untrusted)
    return href(path, **parameters)


def redirect_to(untrusted: str, message: str = "", anchor: str = "") -> Response:
    """Sends the browser to a page of the dashboard, which shows `message` once."""
    if message:
        set_flash(f"{message} {current.remark}")
    address = safe_href(untrusted) + (f"#{quote(anchor)}" if anchor else "")
    if "X-Script" in request.headers:  # `fetch` would follow a redirect, and hide its anchor from the script
        return Response(status=204, headers={"X-Location": address})
    return redirect(address, 303)


def redirect_back(message: str, anchor: str = "", **changes: object) -> Response:
    """Sends the browser back to the page that the form was on. A form with fields closes its editor."""
    path, parameters = split_target(current.form.get("back", ""))
    closed = {"edit": ""} if "form" in current.form else {}
    return redirect_to(target(path, **(parameters | closed | changes)), message, anchor)
