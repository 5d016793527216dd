"""The three figures by which a map is judged. Lower is better for each."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scarec.models.similarity.layout import Points

_SAMPLE = 200_000  # pairs or triangles; small maps take fewer


class Quality(Struct, frozen=True):
    """A figure is null where the map has nothing to measure it on."""

    stress: float | None = None  # Σ ρ⁻²(ρ − d)² / Σ ρ⁻²ρ², over the known pairs
    category_ratio: float | None = None  # mean distance within a category over that between categories
    triangle_violations: float | None = None  # of the triangles with three known sides, the share that cannot be drawn


def judge(points: Points, pairs: csr_array, categories: NDArray[Any]) -> Quality:
    """`categories` numbers each point's category, with -1 for none."""
    known, random = pairs.tocoo(), np.random.default_rng(0)
    stress = np.mean((1 - _apart(points, known.row, known.col) / known.data) ** 2)
    labelled = categories >= 0
    figures = stress, _category_ratio(points[labelled], categories[labelled], random), _violations(pairs, random)
    return Quality(*(None if figure is None else round(float(figure), 4) for figure in figures))


def _apart(points: Points, first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.float64]:
    distances: NDArray[np.float64] = np.hypot(*(points[first] - points[second]).T)
    return distances


def _category_ratio(points: Points, categories: NDArray[Any], random: np.random.Generator) -> float | None:
    every_pair = len(points) ** 2 <= _SAMPLE
    first, second = np.triu_indices(len(points), 1) if every_pair else random.integers(0, len(points), (2, _SAMPLE))
    between = categories[first] != categories[second]
    within = ~between & (first != second)
    if not (within.any() and between.any()):
        return None
    distances = _apart(points, first, second)
    return float(distances[within].mean() / distances[between].mean())


def _violations(pairs: csr_array, random: np.random.Generator) -> float | None:
    # Draws paths of two sides, each equally likely, and keeps those that a third side closes.
    degrees = np.diff(pairs.indptr).astype(np.int64)
    paths = degrees**2
    corners = random.choice(len(degrees), min(_SAMPLE, 10 * pairs.nnz), p=paths / paths.sum())
    left, right = pairs.indptr[corners] + random.integers(0, degrees[corners], (2, len(corners)))
    third = pairs[pairs.indices[left], pairs.indices[right]]
    sides = np.array([pairs.data[left], pairs.data[right], third])[:, third > 0]
    return float(np.mean(2 * sides.max(axis=0) > sides.sum(axis=0) + 1e-6)) if sides.size else None
