"""A row's counts for a list of candidates, and those as shares of the row."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel
from scarec.signals.rows import CountRows

Features: TypeAlias = NDArray[np.float32]  # [feature, candidate]
Numbers: TypeAlias = NDArray[np.uint16]  # for each slot: which candidate it is, from 1, or 0


@kernel
def look_up(rows: CountRows, row: int, numbers: Numbers, counts: Features) -> None:
    """A row's counts for the candidates, as [column, candidate]. One pass over the row beats a search for each."""
    in_row, stored, _ = rows
    places = np.full(counts.shape[1] + 1, -1, np.int32)
    for place in range(in_row.shape[1]):
        places[numbers[np.uint32(in_row[row, place])]] = place
    for column in range(stored.shape[2]):
        for i in range(counts.shape[1]):
            counts[column, i] = stored[row, max(places[i + 1], 0), column] * np.float32(places[i + 1] >= 0)


@kernel
def add_share(counts: Features, column: int, total: float, left: float, weight: float, out: Features, row: int) -> None:
    scale = np.float32(weight * 1000 * left / (total * left + 2))
    for i in range(counts.shape[1]):
        out[row, i] += counts[column, i] * scale
