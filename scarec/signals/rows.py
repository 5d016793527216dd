"""Bounded sparse counters: each row keeps decayed counts for the articles that matter most in it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel
from scarec.signals.arrays import Mask, Scores, Slots, grown
from scarec.signals.prefetch import prefetch

WAYS = 16  # an article can stand in this many places of a row: one cache line
NEGLIGIBLE = 1e-12  # smaller counts become 0, long before they would turn into slow denormals


class CountRows(NamedTuple):
    slots: NDArray[np.int32]  # [row, place]
    counts: NDArray[np.float32]  # [row, place, column]
    totals: NDArray[np.float64]  # [row, column], evicted articles included


def new_rows(width: int, columns: int) -> CountRows:
    return CountRows(np.zeros((1, width), np.int32), np.zeros((1, width, columns), np.float32), np.zeros((1, columns)))


def grown_rows(rows: CountRows, count: int) -> CountRows:
    return CountRows(grown(rows.slots, count), grown(rows.counts, count), grown(rows.totals, count))


def clear_rows(rows: CountRows, which: Slots | list[int]) -> None:
    for array in rows:
        array[which] = 0


@kernel
def _first_place(slots: NDArray[np.int32], slot: int) -> int:
    return int(slot * WAYS & (slots.shape[1] - 1))


@kernel
def add(rows: CountRows, row: int, slot: int, amounts: Scores) -> None:
    """Counts for an article in a row. If its places are all taken, the weakest article there gives way."""
    slots, counts, totals = rows
    first = _first_place(slots, slot)
    place = first
    while place < first + WAYS and slots[row, place] != slot:
        place += 1
    if place == first + WAYS:
        weakest = np.inf
        for other in range(first, first + WAYS):
            strength = counts[row, other, 0] + 0.01 * counts[row, other, counts.shape[2] - 1]
            if strength < weakest:
                place, weakest = other, strength
        slots[row, place] = slot
        for column in range(counts.shape[2]):
            counts[row, place, column] = 0
    for column in range(counts.shape[2]):
        counts[row, place, column] += amounts[column]
        totals[row, column] += amounts[column]


@kernel
def place_of(slots: NDArray[np.int32], row: int, slot: int) -> int:
    """Where an article stands in a row, or -1."""
    first = _first_place(slots, slot)
    found = -1
    for place in range(first, first + WAYS):
        if slots[row, place] == slot:
            found = place
    return found


@kernel
def prefetch_row(rows: CountRows, row: int) -> None:
    prefetch(rows.totals[row])
    prefetch(rows.slots[row])
    prefetch(rows.counts[row])


@kernel
def prefetch_places(slots: NDArray[np.int32], rows: Slots, slot: int) -> None:
    """What `place_of` reads to find one article in each of these rows."""
    first = _first_place(slots, slot)
    for row in rows:
        prefetch(slots[row, first : first + WAYS])


@kernel
def decay(rows: CountRows, factors: Scores) -> None:
    slots, counts, totals = rows
    for row in range(len(slots)):
        if totals[row, len(factors) - 1] > 0:  # the last column decays slowest
            for column in range(len(factors)):
                total = totals[row, column] * factors[column]
                totals[row, column] = total if total > NEGLIGIBLE else 0
                for place in range(slots.shape[1]):
                    count = counts[row, place, column] * factors[column]
                    counts[row, place, column] = count if count > NEGLIGIBLE else 0


@kernel
def forget(rows: CountRows, retired: Mask) -> None:
    slots, counts, _ = rows
    for row in range(len(slots)):
        for place in range(slots.shape[1]):
            if retired[slots[row, place]]:
                slots[row, place] = 0
                for column in range(counts.shape[2]):
                    counts[row, place, column] = 0
