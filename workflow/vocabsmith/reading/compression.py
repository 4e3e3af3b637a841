"""Open gzip, zstd, bz2 and xz, so that damage anywhere in a file raises an error."""

import bz2
import io
import lzma
import sys
from collections.abc import Callable
from typing import Any

from isal import igzip

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    "gzip": igzip.open,
    # The widest window, as in dumps made with --long=31.
    "zstd": lambda file: zstd.open(file, options={zstd.DecompressionParameter.window_log_max: 31}),
    "bz2": lambda file: io.BufferedReader(_Streams(file, bz2.BZ2Decompressor)),
    "xz": lambda file: io.BufferedReader(_Streams(file, lzma.LZMADecompressor)),
}


class _Streams(io.RawIOBase):
    """Reads compressed streams that lie end to end, as parallel compressors write them.

    `bz2.open` and `lzma.open` take a damaged later stream for the end of the file, in silence.
    """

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
