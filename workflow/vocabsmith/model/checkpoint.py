"""Safetensors files, read and written a tensor at a time.

The library checks each file, but its writer wants every tensor in memory at once.
"""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, read_json, write_json
from vocabsmith.model.files import SHARD_INDEX, SINGLE_FILE, model_file_names, names_in
from vocabsmith.progress import progress_bar
from vocabsmith.tokenizer.private import shareable

FLOAT_TYPES: dict[str, np.dtype[Any]] = {
    "F64": np.dtype("<f8"),
    "F32": np.dtype("<f4"),
    "F16": np.dtype("<f2"),
    "BF16": np.dtype(ml_dtypes.bfloat16),
}
_BLOCK_BYTES = 1 << 22
_RESET = "reset_rows"


@dataclass(frozen=True)
class Tensor:
    """One tensor of a safetensors file. Its content is read only when it is asked for."""

    name: str
    file: str
    dtype: str
    shape: tuple[int, ...]
    size: int
    """In bytes."""
    blocks: Callable[[], Iterable[bytes]]
    """Produces the content, piece by piece."""

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    def read(self) -> NDArray[Any]:
        """Return the values of a floating-point tensor."""
        return joined(self.blocks(), self.size).view(FLOAT_TYPES[self.dtype]).reshape(self.shape)


@dataclass(frozen=True)
class Checkpoint:
    """A model's weights, in one file or in shards."""

    tensors: list[Tensor]
    metadata: dict[str, Json | None]
    """Each file's own."""
    index_metadata: Json | None
    """None for a single file."""

    @classmethod
    def open(cls, folder: Path, label: str) -> Self:
        """Read the files' headers. `label` is what messages call the model."""
        available = names_in(folder)
        files, index_metadata = [SINGLE_FILE], None
        if SHARD_INDEX in model_file_names(available, label):
            index = read_json(folder / SHARD_INDEX)
            files = sorted(set((index.get("weight_map") or {}).values()))
            index_metadata = shareable(index.get("metadata") or {})
        tensors: list[Tensor] = []
        metadata = {}
        for file in files:
            if file not in available or "/" in file:
                raise VocabsmithError(
                    f"The {SHARD_INDEX} of {label} names {file}, which is not beside it. "
                    "Download or save the model again."
                )
            metadata[file], found = _read_header(folder / file, label)
            tensors += found
        return cls(tensors, metadata, index_metadata)

    @classmethod
    def of_file(cls, path: Path, label: str) -> Self:
        metadata, tensors = _read_header(path, label)
        return cls(tensors, {path.name: metadata}, None)

    @property
    def reset_rows(self) -> list[int]:
        """The rows of the base's model that were reset when these weights were made from it."""
        first = next(iter(self.metadata.values())) or {}
        return [int(row) for row in first.get(_RESET, "").split()]

    def with_reset_rows(self, rows: Iterable[int]) -> Self:
        """Record them in the first file's header, so that saving the model anew forgets them."""
        file, old = next(iter(self.metadata.items()))
        metadata = old and {key: value for key, value in old.items() if key != _RESET}
        if listed := " ".join(map(str, sorted(rows))):
            # transformers 4 refuses metadata that names no format.
            metadata = {"format": "pt", **(metadata or {}), _RESET: listed}
        return replace(self, metadata=self.metadata | {file: metadata})

    def write(self, folder: Path, parameters: int) -> None:
        """Write every file. `parameters` goes into the index of the shards, if that states it."""
        total = sum(tensor.size for tensor in self.tensors)
        with progress_bar("Writing weights", total=total) as bar:
            for file, metadata in self.metadata.items():
                tensors = [tensor for tensor in self.tensors if tensor.file == file]
                with (folder / file).open("wb") as stream:
                    stream.write(_header(tensors, metadata))
                    for tensor in tensors:
                        for block in tensor.blocks():
                            bar.update(stream.write(block))
        if self.index_metadata is not None:
            totals = {**self.index_metadata, "total_size": total}
            if "total_parameters" in totals:
                totals["total_parameters"] = parameters
            weight_map = dict(sorted((tensor.name, tensor.file) for tensor in self.tensors))
            write_json(folder / SHARD_INDEX, {"metadata": totals, "weight_map": weight_map})

    def file_bytes(self, folder: Path) -> int:
        return sum((folder / file).stat().st_size for file in self.metadata)


def _read_header(path: Path, label: str) -> tuple[Json | None, list[Tensor]]:
    try:
        with safe_open(path, framework="numpy"):
            pass
    except (SafetensorError, OSError) as error:
        raise VocabsmithError(
            f"{path.name} of {label} is not a whole safetensors file ({error}). "
            "Download or save it again; in a git clone, run `git lfs pull`."
        ) from None
    with path.open("rb") as stream:
        length = int.from_bytes(stream.read(8), "little")
        header = json.loads(stream.read(length))
    metadata = shareable(header.pop("__metadata__", None))
    tensors = []
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        start, end = entry["data_offsets"]
        blocks = partial(stored_blocks, path, 8 + length + start, end - start)
        tensors.append(
            Tensor(name, path.name, entry["dtype"], tuple(entry["shape"]), end - start, blocks)
        )
    return metadata, tensors


def stored_blocks(path: Path, start: int, size: int) -> Iterator[bytes]:
    with path.open("rb") as stream:
        stream.seek(start)
        for done in range(0, size, _BLOCK_BYTES):
            yield stream.read(min(_BLOCK_BYTES, size - done))


def joined(blocks: Iterable[bytes], size: int) -> NDArray[np.uint8]:
    """Join blocks into one array. Unlike `bytes.join`, this never holds the content twice."""
    content, position = np.empty(size, np.uint8), 0
    for block in blocks:
        content[position : position + len(block)] = np.frombuffer(block, np.uint8)
        position += len(block)
    return content


def _header(tensors: list[Tensor], metadata: Json | None) -> bytes:
    header: Json = {} if metadata is None else {"__metadata__": metadata}
    start = 0
    for tensor in tensors:
        offsets = [start, start + tensor.size]
        header[tensor.name] = {
            "dtype": tensor.dtype,
            "shape": tensor.shape,
            "data_offsets": offsets,
        }
        start += tensor.size
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text
