"""Finds a row's most similar rows by walking the entries that they share. No matrix of pairs is ever held."""

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel
from scarec.models.ordering import best_first
from scarec.models.similarity.measures import SHARED, SUMS, Test, add_shared, strength
from scarec.models.similarity.rows import Indices, SparseRows, Values

MAX_PROBES = 40


def all_neighbours(rows: SparseRows, test: Test, count: int) -> SparseRows:
    """Each row's `count` most similar rows with their strengths, best first. Exact."""
    transposed = rows.transposed(test.population)
    sums, met = np.zeros((rows.height, SUMS)), np.empty(rows.height, np.int32)
    columns, values = [np.empty(0, np.int32)], [np.empty(0, np.float32)]
    for row in range(rows.height):
        others, strengths = _against_all(row, rows, transposed, test, sums, met)
        best = best_first(strengths, count, stable=True)
        columns.append(others[best])
        values.append(strengths[best])
    return SparseRows(np.cumsum([len(row) for row in columns]), np.concatenate(columns), np.concatenate(values))


def neighbours_of(
    columns: Indices,
    values: Values,
    rows: SparseRows,
    transposed: SparseRows,
    test: Test,
    *,
    but: int,
    count: int,
    effort: int,
) -> tuple[Indices, Values]:
    """The rows most similar to a new one, other than row `but`, in a time that does not grow with their number.

    It meets up to `effort` rows through the first columns given, and compares the most promising of them in full.
    """
    met, promise = _meet(columns[:MAX_PROBES], rows, transposed, but, effort)
    if len(met) > (shortlist := max(count, effort // 20)):
        met = met[np.argpartition(promise, -shortlist)[-shortlist:]]
    strengths = _against(columns, values, rows, met, test)
    best = best_first(strengths, count, stable=True)
    return met[best], strengths[best]


@kernel
def _against_all(
    row: int, rows: SparseRows, transposed: SparseRows, test: Test, sums: NDArray[np.float64], met: Indices
) -> tuple[Indices, Values]:
    count = 0
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        column = rows.columns[entry]
        for theirs in range(transposed.starts[column], transposed.starts[column + 1]):
            other = transposed.columns[theirs]
            if other != row:
                if sums[other, SHARED] == 0:
                    met[count] = other
                    count += 1
                add_shared(sums, other, rows.values[entry] if test.rated else np.nan, transposed.values[theirs])
    size, strengths = rows.starts[row + 1] - rows.starts[row], np.empty(count, np.float32)
    for place, other in enumerate(met[:count]):
        strengths[place] = strength(test, sums, other, size, rows.starts[other + 1] - rows.starts[other])
        sums[other] = 0
    return met[:count], strengths


@kernel
def _meet(probes: Indices, rows: SparseRows, transposed: SparseRows, but: int, effort: int) -> tuple[Indices, Values]:
    times, met, count = np.zeros(len(rows.starts), np.uint8), np.empty(effort, np.int32), 0
    for place, column in enumerate(probes):
        start = transposed.starts[column]
        share = min(transposed.starts[column + 1] - start, effort // (len(probes) - place))
        effort -= share
        for other in transposed.columns[start : start + share]:
            if times[other] == 0 and other != but:
                met[count] = other
                count += 1
            times[other] += 1
    promise = np.empty(count, np.float32)
    for place, other in enumerate(met[:count]):
        promise[place] = times[other] / np.sqrt(rows.starts[other + 1] - rows.starts[other] + 10)
    return met[:count], promise


@kernel
def _against(columns: Indices, values: Values, rows: SparseRows, others: Indices, test: Test) -> Values:
    place_of = np.zeros(test.population, np.int16)  # from 1
    for place, column in enumerate(columns):
        place_of[column] = place + 1
    sums, strengths = np.zeros((len(others), SUMS)), np.empty(len(others), np.float32)
    for pair, other in enumerate(others):
        for entry in range(rows.starts[other], rows.starts[other + 1]):
            place = place_of[rows.columns[entry]]
            if place:
                add_shared(sums, pair, values[place - 1] if test.rated else np.nan, rows.values[entry])
        strengths[pair] = strength(test, sums, pair, len(columns), rows.starts[other + 1] - rows.starts[other])
    return strengths
