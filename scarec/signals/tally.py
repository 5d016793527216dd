"""Exact counts by segment, minute and article, for the popularity windows."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from scarec.signals.arrays import Mask, Scores
from scarec.times import MINUTE

Ints: TypeAlias = NDArray[np.int64]

# One number holds all three, in this order, so that a segment's window is one range of a sorted array.
_SLOT_BITS, _MINUTE_BITS = 23, 27
_SLOT_MASK, _MINUTE_MASK = (1 << _SLOT_BITS) - 1, (1 << _MINUTE_BITS) - 1
_SEGMENT_SHIFT = _SLOT_BITS + _MINUTE_BITS


def cell(segment: int, at: int, slot: int) -> int:
    """Works on arrays too."""
    return segment << _SEGMENT_SHIFT | at // MINUTE << _SLOT_BITS | slot


class Tally(Struct):
    """Sorted runs of cells with their counts. A run is merged into the one before once it nears that one's size."""

    runs: list[tuple[Ints, NDArray[np.int32]]] = []

    def add(self, cells: Ints, counts: NDArray[np.int32]) -> None:
        if not len(cells):
            return
        while self.runs and len(self.runs[-1][0]) < 2 * len(cells):
            older_cells, older_counts = self.runs.pop()
            cells, counts = np.concatenate((older_cells, cells)), np.concatenate((older_counts, counts))
        order = cells.argsort(kind="stable")  # this kind merges sorted stretches in linear time
        cells = cells[order]
        firsts = np.flatnonzero(np.concatenate(([True], cells[1:] != cells[:-1])))
        self.runs.append((cells[firsts], np.add.reduceat(counts[order], firsts, dtype=np.int32)))

    def add_to(self, totals: Scores, segment: int, since: int, until: int = _MINUTE_MASK * MINUTE) -> None:
        """Adds each slot's count for the minutes from `since` up to `until`."""
        bounds = cell(segment, max(since, 0), 0), cell(segment, max(until, 0), 0)
        for cells, counts in self.runs:
            window = slice(*cells.searchsorted(bounds))
            if window.start < window.stop:
                totals += np.bincount(cells[window] & _SLOT_MASK, counts[window], len(totals))

    def move(self, slot: int, into: int) -> None:
        """Gives one slot's counts to another."""
        runs = self.runs
        moving = [cells & _SLOT_MASK == slot for cells, _ in runs]
        self.runs = [(cells[~moves], counts[~moves]) for (cells, counts), moves in zip(runs, moving, strict=True)]
        for (cells, counts), moves in zip(runs, moving, strict=True):
            self.add(cells[moves] - slot + into, counts[moves])

    def remove(self, unwanted: Callable[[Ints, Ints, Ints], Mask]) -> None:
        """Removes the cells for which `unwanted(segments, times, slots)` is true."""
        for i, (cells, counts) in enumerate(self.runs):
            times = (cells >> _SLOT_BITS & _MINUTE_MASK) * MINUTE
            keep = ~unwanted(cells >> _SEGMENT_SHIFT, times, cells & _SLOT_MASK)
            self.runs[i] = cells[keep], counts[keep]
