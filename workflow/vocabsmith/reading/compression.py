"""Decompressors, each as a file to read from."""

import io
import sys
from collections.abc import Callable
from typing import Any


def decompressed(kind: str, source: Any) -> Any:
    """`source` without its gzip, zstd, bz2 or xz."""
    if kind == "gzip":
        from isal import igzip

        return igzip.IGzipFile(fileobj=source, mode="rb")  # type: ignore[no-untyped-call]
    return io.BufferedReader(_Streams(source, _decompressor(kind)))


def _decompressor(kind: str) -> Callable[[], Any]:
    if kind == "bz2":
        import bz2

        return bz2.BZ2Decompressor
    if kind == "xz":
        import lzma

        return lzma.LZMADecompressor
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    # The widest window, as in dumps made with --long=31.
    return lambda: zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 31})


class _Streams(io.RawIOBase):
    """Compressed streams end to end. Python's own files take a damaged one for the file's end."""

    def __init__(self, source: Any, new_stream: Callable[[], Any]) -> None:
        self._source = source
        self._new_stream = new_stream
        self._stream = new_stream()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        plain = b""
        while not plain:
            packed = b""
            if self._stream.eof:
                packed = self._stream.unused_data
                while not (packed := packed.lstrip(b"\0")):
                    if not (packed := self._source.read(io.DEFAULT_BUFFER_SIZE)):
                        return 0
                self._stream = self._new_stream()
            elif self._stream.needs_input and not (packed := self._source.read(1 << 15)):
                raise EOFError("it ends in the middle of a compressed stream")
            plain = self._stream.decompress(packed, len(buffer))
        buffer[: len(plain)] = plain
        return len(plain)
