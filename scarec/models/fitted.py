"""A trained model: plain arrays and a manifest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

FORMAT_VERSION = 1


class Manifest(Struct, frozen=True):
    name: str
    version: int = 0  # given by the model store
    trained_at: int = 0  # wall time
    data_until: int = 0  # the newest impression that the fit saw
    engine: str = "in-process"
    metrics: dict[str, float] = {}
    format: int = FORMAT_VERSION
    checksum: str = ""  # of the stored arrays; given by the model store


@dataclass(frozen=True, eq=False)
class FittedModel:
    manifest: Manifest
    arrays: dict[str, NDArray[Any]]


def pack_texts(texts: Sequence[str]) -> NDArray[np.uint8]:
    """Ids or names as one array. NumPy's own strings would pad each to the longest and drop trailing zeros."""
    return np.frombuffer(msgspec.json.encode(list(texts)), np.uint8)


def unpack_texts(packed: NDArray[np.uint8]) -> list[str]:
    return msgspec.json.decode(packed.tobytes(), type=list[str])
