"""Unpack compression and archives as a stream, recognising them by their first bytes.

Nothing is extracted under its own name, so no member of an archive can reach the disk.
"""

import io
import re
import tarfile
import tempfile
import zipfile
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from vocabsmith import limits
from vocabsmith.errors import VocabsmithError, unreadable
from vocabsmith.reading.compression import DECOMPRESSORS
from vocabsmith.reading.names import is_corpus_file, is_hidden

HEAD_BYTES = 1 << 16
BLOCK_BYTES = 1 << 21
_USUAL_EXPANSION = 50
_SIGNATURES = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<bz2>BZh[1-9](1AY&SY|\x17rE8P\x90))|(?P<zip>PK(\x03\x04|\x05\x06))"
    rb"|(?P<tar>.{257}ustar(\x0000|  \0))",
    re.DOTALL,
)


@dataclass
class UnpackedFile:
    """The plain bytes of a file, or of one file in an archive. They can be read once."""

    name: str
    label: str
    head: bytes
    rest: Iterator[bytes]
    file: IO[bytes] | None = None
    """The same bytes on disk, if they needed no unpacking."""

    def blocks(self) -> Iterator[bytes]:
        yield self.head
        yield from self.rest

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """Open the bytes for random access, through a temporary copy if they were packed."""
        if self.file is not None:
            self.file.seek(0)
            yield self.file
            return
        with tempfile.TemporaryFile() as copy:
            copy.writelines(self.blocks())
            copy.seek(0)
            yield copy


def unpack_file(path: Path, label: str) -> Generator[UnpackedFile]:
    """Yield the file at `path` without its compression or, for an archive, its corpus files."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise unreadable(label, error) from None
    with file:
        yield from _unpack(
            _started(path.name, label, _blocks(file, label), file), _Expansion(label)
        )


def unpack_stream(name: str, label: str, blocks: Iterator[bytes]) -> Generator[UnpackedFile]:
    """Unpack a file that is not on disk, as `unpack_file` does."""
    yield from _unpack(_started(name, label, blocks), _Expansion(label))


class _Expansion:
    """Counts what one file has unpacked to so far, and refuses one that grows past the limit."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.packed = 0
        self.unpacked = 0

    def watch(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        # Blocks wait while a refusal looks likely, so that it need not wait for their reader.
        waiting: deque[bytes] = deque()
        for block in blocks:
            waiting.append(block)
            self.unpacked += len(block)
            limits.check_expansion(self.label, self.packed, self.unpacked)
            in_doubt = _USUAL_EXPANSION * self.packed < self.unpacked <= limits.FREE_EXPANSION_BYTES
            while waiting and not in_doubt:
                yield waiting.popleft()
        yield from waiting


class _BlockFile(io.RawIOBase):
    """Blocks as a file. Short reads keep the count of packed bytes close to those really used."""

    def __init__(self, blocks: Iterator[bytes], meter: _Expansion | None = None) -> None:
        self._blocks = blocks
        self._meter = meter
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._unread:
            self._unread = memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._unread), 1 << 15)
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        if self._meter:
            self._meter.packed += size
        return size


def _unpack(outer: UnpackedFile, expansion: _Expansion, layer: int = 0) -> Iterator[UnpackedFile]:
    if not (signature := _SIGNATURES.match(outer.head)):
        yield outer
        return
    if layer == limits.MAX_LAYERS:
        raise VocabsmithError(
            f"{outer.label} is packed past the limit of {layer} layers deep. Unpack it first."
        )
    kind, source = (
        str(signature.lastgroup),
        _BlockFile(outer.blocks(), None if layer else expansion),
    )
    if kind == "zip":
        inside = _zip_members(outer, expansion, layer)
    elif kind == "tar":
        inside = _tar_members(source, outer.label, expansion)
    else:
        blocks = _blocks(DECOMPRESSORS[kind](source), outer.label)
        inside = iter([_started(outer.name, outer.label, expansion.watch(blocks))])
    for inner in inside:
        yield from _unpack(inner, expansion, layer + 1)
    if kind == "tar":
        # The archive can end before the compression around it, whose checksum comes last.
        deque(outer.rest, maxlen=0)


def _started(
    name: str, label: str, blocks: Iterator[bytes], file: IO[bytes] | None = None
) -> UnpackedFile:
    return UnpackedFile(name, label, next(blocks, b""), blocks, file)


def _blocks(file: Any, label: str) -> Iterator[bytes]:
    size = HEAD_BYTES
    while True:
        with _damage_explained(label):
            block = file.read(size)
        if not block:
            return
        yield block
        size = BLOCK_BYTES


@contextmanager
def _damage_explained(label: str) -> Iterator[None]:
    try:
        yield
    except (VocabsmithError, MemoryError):
        raise
    except Exception as error:  # Each decompressor has exceptions of its own.
        raise VocabsmithError(
            f"{label} is damaged or cut short ({error}). Copy or download it again."
        ) from None


def _zip_members(outer: UnpackedFile, expansion: _Expansion, layer: int) -> Iterator[UnpackedFile]:
    with outer.seekable() as file:
        with _damage_explained(outer.label):
            archive = zipfile.ZipFile(file)
        entries = [entry for entry in archive.infolist() if entry.filename and not entry.is_dir()]
        if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(archive.namelist()):
            raise VocabsmithError(
                f"{outer.label} is a spreadsheet or office document. Save it as CSV or text."
            )
        visible = [entry for entry in entries if _is_visible(entry.filename)]
        wanted = [entry for entry in visible if len(visible) == 1 or _is_wanted(entry.filename)]
        if visible and not wanted:
            raise _nothing_inside(outer.label)
        if not layer:
            expansion.packed = file.seek(0, io.SEEK_END)
        declared = sum(entry.file_size for entry in wanted)
        limits.check_expansion(outer.label, expansion.packed, declared)
        for entry in sorted(wanted, key=lambda entry: entry.filename):
            label = f"{entry.filename} in {outer.label}"
            if entry.flag_bits & 1 or entry.compress_type not in (0, 8, 12, 14):
                raise VocabsmithError(
                    f"{label} has a password or an unusual compression. Unzip it first."
                )
            with _damage_explained(label):
                opened = archive.open(entry)
            with opened:
                name = PurePosixPath(entry.filename).name
                yield _started(name, label, expansion.watch(_blocks(opened, label)))


def _tar_members(source: Any, archive_label: str, expansion: _Expansion) -> Iterator[UnpackedFile]:
    found = False
    with _damage_explained(archive_label), tarfile.open(fileobj=source, mode="r|") as archive:
        for entry in archive:
            if entry.isfile() and _is_wanted(entry.name):
                found = True
                label = f"{entry.name} in {archive_label}"
                blocks = _blocks(archive.extractfile(entry), label)
                blocks = expansion.watch(blocks) if entry.issparse() else blocks
                yield _started(PurePosixPath(entry.name).name, label, blocks)
    if not found:
        raise _nothing_inside(archive_label)


def _is_visible(name: str) -> bool:
    return not any(map(is_hidden, PurePosixPath(name).parts))


def _is_wanted(name: str) -> bool:
    return _is_visible(name) and is_corpus_file(PurePosixPath(name).name)


def _nothing_inside(label: str) -> VocabsmithError:
    return VocabsmithError(
        f"{label} holds no file with a corpus's extension, such as .txt or .jsonl. "
        "Unpack it, and name its files with a glob."
    )
