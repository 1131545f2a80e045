"""Turns a body's bytes into text."""

from w3lib.encoding import html_to_unicode


def decode(body: bytes, content_type: str = "") -> str:
    """Reads the body as a browser would: by its byte order mark, the `Content-Type`, or its `<meta>` tag.

    A body that declares no charset is read as UTF-8 if it is valid as such. It never raises.
    """
    return html_to_unicode(content_type, body)[1]
