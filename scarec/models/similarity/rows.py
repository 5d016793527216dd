"""A sparse matrix that compiled loops can walk."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scarec.kernel import kernel

Indices = NDArray[np.int32]
Values = NDArray[np.float32]


class SparseRows(NamedTuple):
    """Row r holds `columns[starts[r]:starts[r + 1]]`, each with its value."""

    starts: NDArray[np.int64]
    columns: Indices
    values: Values

    @classmethod
    def of(cls, rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any], height: int) -> Self:
        """Within a row, entries keep the order in which they are given."""
        order = np.argsort(rows, kind="stable")
        starts = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=height))])
        return cls(starts, columns[order].astype(np.int32), values[order].astype(np.float32))

    @classmethod
    def from_arrays(cls, name: str, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(*(arrays[f"{name}_{part}"] for part in cls._fields))

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        return {f"{name}_{part}": array for part, array in self._asdict().items()}

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    def owners(self) -> Indices:
        """The row of each entry."""
        return np.repeat(np.arange(self.height, dtype=np.int32), self.sizes())

    def places(self) -> NDArray[np.int64]:
        """The place of each entry in its row, from 0."""
        return np.arange(len(self.columns)) - self.starts[self.owners()]

    def row(self, row: int) -> tuple[Indices, Values]:
        span = slice(self.starts[row], self.starts[row + 1])
        return self.columns[span], self.values[span]

    def transposed(self, width: int) -> "SparseRows":
        turned = self.matrix(width).tocsc()
        return SparseRows(turned.indptr.astype(np.int64), turned.indices.astype(np.int32), turned.data)

    def matrix(self, width: int) -> csr_array:
        return csr_array((self.values, self.columns, self.starts), shape=(self.height, width), copy=True)

    def take(self, rows: NDArray[Any]) -> "SparseRows":
        sizes = self.starts[rows + 1] - self.starts[rows]
        starts = np.concatenate([[0], np.cumsum(sizes)])
        entries = np.repeat(self.starts[rows] - starts[:-1], sizes) + np.arange(starts[-1])
        return SparseRows(starts, self.columns[entries], self.values[entries])

    def where(self, kept: NDArray[np.bool_]) -> "SparseRows":
        """The same rows, with these entries alone."""
        starts = np.concatenate([[0], np.cumsum(kept)])[self.starts]
        return SparseRows(starts, self.columns[kept], self.values[kept])

    def among(self, points: NDArray[Any]) -> "SparseRows":
        """Of a square matrix, these rows and columns alone, numbered in the order given."""
        number = np.full(self.height, -1, np.int32)
        number[points] = np.arange(len(points))
        taken = self.take(points)
        columns = number[taken.columns]
        return taken._replace(columns=columns).where(columns >= 0)


@kernel
def weighted_sums(rows: SparseRows, picked: Indices, weights: Values, width: int) -> tuple[Values, Values]:
    """For each column, Σ weight·value and Σ weight over the picked rows that have a value there."""
    sums, totals = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for place, row in enumerate(picked):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            if not np.isnan(rows.values[entry]):
                sums[rows.columns[entry]] += weights[place] * rows.values[entry]
                totals[rows.columns[entry]] += weights[place]
    return sums, totals
