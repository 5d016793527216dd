"""Sentence embeddings as articles carry them: one signed byte for each dimension."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Embed: TypeAlias = Callable[[list[str]], NDArray[np.float32]]


def pack_embedding(vector: NDArray[np.float32]) -> bytes:
    peak = np.abs(vector).max()
    return bytes(np.rint(vector * (127 / peak)).astype(np.int8)) if peak > 0 else b""
