"""GGUF files, read and written a tensor at a time."""

import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
from gguf import GGMLQuantizationType, GGUFEndian, GGUFReader, GGUFValue, GGUFValueType, GGUFWriter
from numpy.typing import NDArray

from vocabsmith.errors import VocabsmithError
from vocabsmith.model.checkpoint import joined, stored_blocks

ARCHITECTURE = "general.architecture"


class _Reader(GGUFReader):
    """Reads through a plain array. The library keeps two slices for each token, and those of its
    memory map take three times as long and twice the memory."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value.view(np.ndarray) if name == "data" else value)


@dataclass(frozen=True)
class GgufTensor:
    name: str
    type: GGMLQuantizationType
    shape: tuple[int, ...]
    """In values, and with the rows first, as numpy has it."""
    nbytes: int
    blocks: Callable[[], Iterable[bytes]]

    def rows(self) -> NDArray[np.uint8]:
        """Return the bytes of each row. A quantised block never spans two."""
        return joined(self.blocks(), self.nbytes).reshape(self.shape[0], -1)

    def tofile(self, file: BinaryIO) -> None:
        """Write the data. This is all that the library's writer asks of an array."""
        file.writelines(self.blocks())


@dataclass(frozen=True)
class Gguf:
    fields: dict[str, GGUFValue]
    tensors: list[GgufTensor]

    @classmethod
    def read(cls, path: Path, label: str) -> Self:
        try:
            reader = _Reader(path)
            fields = {
                name: GGUFValue(field.contents(), field.types[0], *field.types[1:2])
                for name, field in reader.fields.items()
                if not name.startswith("GGUF.")
            }
        except (ValueError, IndexError, KeyError, OverflowError, struct.error) as error:
            raise VocabsmithError(
                f"{label} cannot be read as a GGUF file ({str(error)[:200]}). Check that it is "
                "whole, and not a Git LFS pointer."
            ) from None
        if reader.endianess != GGUFEndian.LITTLE:
            raise VocabsmithError(f"{label} is big-endian. Convert it with gguf-convert-endian.")
        tensors = [
            GgufTensor(
                tensor.name,
                tensor.tensor_type,
                tuple(tensor.shape.tolist()[::-1]),
                tensor.n_bytes,
                partial(stored_blocks, path, tensor.data_offset, tensor.n_bytes),
            )
            for tensor in reader.tensors
        ]
        return cls(fields, tensors)

    @property
    def values(self) -> dict[str, Any]:
        return {key: held.value for key, held in self.fields.items()}

    def get(self, key: str, default: Any = None) -> Any:
        return self.fields[key].value if key in self.fields else default

    def write(self, path: Path) -> None:
        writer = GGUFWriter(path, self.get(ARCHITECTURE))
        writer.data_alignment = self.get("general.alignment", writer.data_alignment)
        # The library cannot write an empty list, and llama.cpp takes a missing one for that.
        writer.kv_data[0] |= {key: held for key, held in self.fields.items() if held.value != []}
        for tensor in self.tensors:
            writer.add_tensor_info(
                tensor.name, tensor.shape, np.dtype("f4"), tensor.nbytes, tensor.type
            )
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in self.tensors:
            writer.write_tensor_data(tensor)  # type: ignore[arg-type]
        writer.close()


def field(value: Any) -> GGUFValue:
    """Give a value the type that llama.cpp expects of a vocabulary's field."""
    if isinstance(value, list | bytes):
        return GGUFValue(value, GGUFValueType.ARRAY)
    kind = GGUFValueType.UINT32 if type(value) is int else GGUFValueType.get_type(value)
    return GGUFValue(value, kind)
