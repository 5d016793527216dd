"""Signals and deltas as bytes: MessagePack, compressed."""

from typing import Any, TypeVar

import msgspec
import numpy as np
import zstandard
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.typing import NDArray

T = TypeVar("T")


def _pack_array(array: NDArray[Any]) -> tuple[Any, tuple[int, ...], memoryview]:
    return dtype_to_descr(array.dtype), array.shape, array.reshape(-1).view(np.uint8).data


def _unpack_array(kind: type, packed: Any) -> NDArray[Any]:
    description, shape, data = packed
    return np.frombuffer(data, descr_to_dtype(description)).reshape(shape).copy()


def pack(value: object) -> bytes:
    return zstandard.compress(msgspec.msgpack.encode(value, enc_hook=_pack_array), 1)


def unpack(packed: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(zstandard.decompress(packed), type=kind, dec_hook=_unpack_array)
