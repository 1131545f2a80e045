"""Turns a body's bytes into text."""

import re

from frostwork import encoding
from w3lib.encoding import html_to_unicode, http_content_type_encoding, read_bom, resolve_encoding

_NON_ASCII_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][A-Za-z\x80-\xff]*")
_WESTERN = "http://example.de"  # never visited: its domain makes Windows-1252 the likeliest charset


def decode(body: bytes, content_type: str = "") -> str:
    """Reads the body as a browser would: by its byte order mark, the `Content-Type`, or its `<meta>` tag.

    A body that declares no charset is read as UTF-8 if it is valid as such. It never raises.
    """
    return html_to_unicode(content_type, body)[1]


def decode_plain(body: bytes, content_type: str = "") -> str:
    """Reads a body that is not HTML. Unless it names a charset, that is UTF-8 or what a browser guesses.

    Each word is read by itself, so a stray byte spoils no other, and a line reads the same in any company.
    """

    def read(word: re.Match[bytes]) -> bytes:
        # With no space after it, a last letter like é would pass for the first byte of one in UTF-8.
        return encoding.decode(word[0], encoding.autodetect_encoding(word[0] + b" ", url=_WESTERN)).encode()

    body = as_utf8(body, content_type)
    return (body if body.isascii() else _NON_ASCII_WORD.sub(read, body)).decode("utf-8-sig")


def decode_xml(body: bytes, content_type: str = "") -> str:
    """Like `decode_plain`, but heeds the XML declaration. ASCII and Latin-1 are often claimed for UTF-8."""
    codec = http_content_type_encoding(content_type) or encoding.declared_encoding(
        body.partition(b">")[0] + b">"
    )
    return decode_plain(body, "" if resolve_encoding(codec or "ascii") == "cp1252" else f"charset={codec}")


def codec_for(charset: str) -> str | None:
    """Gives Python's name for the codec that browsers use for a charset, or None if they have none."""
    codec = resolve_encoding(charset)
    return None if codec == "replacement" else codec


def as_utf8(body: bytes, content_type: str = "") -> bytes:
    """Converts a body that is not HTML from the charset that its byte order mark or `Content-Type` names.

    Unlike `decode`, it pays no heed to a `<meta>` tag, which in such a body is only quoted.
    """
    codec = read_bom(body)[0] or http_content_type_encoding(content_type) or "utf-8"
    return body if codec == "utf-8" else encoding.decode(body, codec).encode()
