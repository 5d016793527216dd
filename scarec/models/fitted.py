"""A trained model: plain arrays and a manifest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

FORMAT_VERSION = 1

if TYPE_CHECKING:
    Metrics = dict[str, float]
else:
    Metrics = dict[str, float | None]  # JSON spells NaN as null


class Manifest(Struct, frozen=True):
    name: str
    version: int = 0  # given by the model store
    trained_at: int = 0  # wall time
    data_until: int = 0  # the newest impression that the fit saw
    engine: str = "in-process"
    metrics: Metrics = {}
    format: int = FORMAT_VERSION
    checksum: str = ""  # of the stored arrays; given by the model store
    layout: int | None = None  # given by the model store; None in a model from before layouts were recorded

    def __post_init__(self) -> None:
        measured = {name: value for name, value in self.metrics.items() if value is not None and math.isfinite(value)}
        structs.force_setattr(self, "metrics", measured)


@dataclass(frozen=True, eq=False)
class FittedModel:
    manifest: Manifest
    arrays: dict[str, NDArray[Any]]


def pack_texts(texts: Sequence[str]) -> NDArray[np.uint8]:
    """Ids or names as one array. NumPy's own strings would pad each to the longest and drop trailing zeros."""
    return np.frombuffer(msgspec.json.encode(list(texts)), np.uint8)


def unpack_texts(packed: NDArray[np.uint8]) -> list[str]:
    return msgspec.json.decode(packed.tobytes(), type=list[str])
