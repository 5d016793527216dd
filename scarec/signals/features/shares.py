"""A row's counts for a list of candidates, and those as shares of the row."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel
from scarec.signals.arrays import Slots
from scarec.signals.rows import Rows, place_of

Features: TypeAlias = NDArray[np.float32]  # [feature, candidate]


@kernel
def look_up(rows: Rows, row: int, slots: Slots, counts: Features) -> None:
    """A row's counts for the candidates, as [column, candidate]."""
    in_row, stored, _ = rows
    for i, slot in enumerate(slots):
        place = place_of(in_row, row, slot)
        for column in range(stored.shape[2]):
            counts[column, i] = stored[row, max(place, 0), column] * (place >= 0)


@kernel
def add_share(counts: Features, column: int, total: float, left: float, weight: float, out: Features, row: int) -> None:
    scale = np.float32(weight * 1000 * left / (total * left + 2))
    for i in range(counts.shape[1]):
        out[row, i] += counts[column, i] * scale
