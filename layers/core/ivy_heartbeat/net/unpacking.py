"""Unpacks a compressed body as it arrives, and never further than the caller has room for.

libcurl's own unpacking would fail healthy sites: those that name a charset in `Content-Encoding`, and those
that send a second gzip stream, or a line break, after the first.
"""

import zlib
from typing import Any

import brotli

_MAX_LAYERS = 3
_GZIP_START = b"\x1f"


class CannotUnpack(Exception):
    """The body is not what its `Content-Encoding` says."""


class Unpacker:
    def __init__(self, content_encoding: str) -> None:
        """Names that stand for no known compression are passed over, as browsers do."""
        names = [name.strip() for name in content_encoding.lower().split(",")]
        self._names = [name for name in reversed(names) if name in ("gzip", "x-gzip", "deflate", "br")]
        self._layers = [_Brotli() if name == "br" else _Zlib(name) for name in self._names[:_MAX_LAYERS]]

    def unpack(self, piece: bytes, limit: int) -> bytes:
        """Stops once it has `limit` bytes, or a little more. After that, the body cannot be continued."""
        if len(self._names) > _MAX_LAYERS:
            raise CannotUnpack
        for layer in self._layers:
            piece = layer.unpack(piece, limit)
            if len(piece) >= limit and layer is not self._layers[-1]:
                raise CannotUnpack
        return piece


class _Zlib:
    """Reads gzip and deflate, which servers send with and without zlib's header."""

    def __init__(self, name: str) -> None:
        self._may_be_bare = name == "deflate"
        self._stream: Any = None
        self._ended = False

    def unpack(self, piece: bytes, limit: int) -> bytes:
        unpacked = bytearray()
        while piece and not self._ended and len(unpacked) < limit:
            if self._stream is None or (self._stream.eof and piece.startswith(_GZIP_START)):
                bare = self._may_be_bare and piece[:1] != _GZIP_START and piece[0] & 0x0F != zlib.DEFLATED
                self._stream = zlib.decompressobj(-zlib.MAX_WBITS if bare else 32 + zlib.MAX_WBITS)
            elif self._stream.eof:
                self._ended = True
                break
            try:
                unpacked += self._stream.decompress(piece, limit - len(unpacked))
            except zlib.error:
                raise CannotUnpack from None
            piece = self._stream.unused_data
        return bytes(unpacked)


class _Brotli:
    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    def unpack(self, piece: bytes, limit: int) -> bytes:
        try:
            unpacked: bytes = self._stream.process(piece, output_buffer_limit=limit)
            # When its input runs out, it may still hold output.
            while len(unpacked) < limit and not self._stream.is_finished():
                if not (more := self._stream.process(b"", output_buffer_limit=limit - len(unpacked))):
                    break
                unpacked += more
        except brotli.error:
            raise CannotUnpack from None
        return unpacked
