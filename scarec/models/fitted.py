"""A trained model: plain arrays and a manifest."""

from dataclasses import dataclass
from typing import Any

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


@dataclass(frozen=True, eq=False)
class FittedModel:
    manifest: Manifest
    arrays: dict[str, NDArray[Any]]
