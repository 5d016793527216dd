"""Array types and operations that the signals share."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

A = TypeVar("A", bound=NDArray[Any])

Slots: TypeAlias = NDArray[np.int32]  # live articles. Slot 0 is no article.
Scores: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]

NO_SLOTS: Slots = np.zeros(0, np.int32)


def grown(array: A, rows: int) -> A:
    """The array with zeros added to make at least `rows` rows."""
    if len(array) >= rows:
        return array
    larger = np.zeros((rows, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger  # type: ignore[return-value]
