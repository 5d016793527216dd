"""Multidimensional scaling of sparse distances, in time proportional to the number of known pairs."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, triu
from scipy.sparse.csgraph import connected_components, dijkstra

from scarec.kernel import kernel
from scarec.models.similarity.rows import Indices, SparseRows, Values

Points = NDArray[np.float64]  # a row of x and y for each point

_SKELETON = 24
_ROUNDS = 400
_NEAREST, _MUTUAL = 5, 20
_STRANGERS = 10  # that push a point in each round


def known_pairs(distances: SparseRows) -> csr_array:
    """The pairs to draw, from each point's neighbours: its nearest few, and more where both sides list each other.

    A front-page story is near everything, and all its pairs would pull the map into one lump.
    """
    places = distances.places()
    nearest, listed = (distances.where(places < count).matrix(distances.height) for count in (_NEAREST, _MUTUAL))
    return nearest.maximum(nearest.T).maximum(listed.minimum(listed.T))


def lay_out(pairs: csr_array, grouping: float) -> Points:
    """With a `grouping` of 0, minimises Σ ρ⁻²(ρ − d)² over the known pairs.

    That sum does not mind unrelated groups lying on top of each other. `grouping` trades it for groups that can be
    told apart: strangers repel, and a pair pulls less once it is far off its distance (a Cauchy loss).
    """
    random = np.random.default_rng(0)
    points = _against_skeleton(pairs) + random.normal(0, 0.05, (pairs.shape[0], 2))
    known = triu(pairs)
    order = random.permutation(known.nnz)
    first, second, wanted = known.row[order].astype(np.int32), known.col[order].astype(np.int32), known.data[order]
    for step in 0.3 * np.linspace(1, 0, _ROUNDS) ** 2 + 0.001:
        _repel(points, random.integers(0, len(points), (len(points), _STRANGERS), np.int32), step * grouping)
        _attract(points, first, second, wanted, step, grouping)
    stretch = np.linalg.norm(points[first] - points[second], axis=1) / wanted
    scaled: Points = (points - points.mean(axis=0)) * stretch.sum() / (stretch**2).sum()  # the scale of least stress
    return scaled


def _against_skeleton(pairs: csr_array) -> Points:
    """Picks far-apart points, and places the others by their path lengths to those (pivot MDS)."""
    _, component = connected_components(pairs, directed=False)
    joined = np.flatnonzero(component == np.bincount(component).argmax())
    paths = [dijkstra(pairs, indices=joined[0])[joined]]
    while len(paths) < min(_SKELETON, len(joined)):
        paths.append(dijkstra(pairs, indices=joined[np.min(paths, axis=0).argmax()])[joined])
    squares = np.array(paths).T ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    axes, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    placed = axes[:, :2] * np.sqrt(lengths[:2])
    placed *= np.sqrt(squares.mean() / 2 / placed.var(axis=0).sum())
    # No path leads to the other components. Each starts on its own spot, on a circle around the largest.
    angles, radius = component * np.pi * (3 - np.sqrt(5)), np.abs(placed).max() + pairs.data.max()
    points: Points = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    points[joined] = placed
    return points


@kernel
def _repel(points: Points, strangers: Indices, force: float) -> None:
    points *= 1 - 0.2 * force  # keeps loose ends in sight
    crowding = min(1.0, len(points) / 1000)  # a small map needs less room between its groups
    for a in range(len(points)):
        for b in strangers[a]:
            dx, dy = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1]
            square = dx * dx + dy * dy
            push = min(0.5 * force * crowding / ((square + 0.01) * (square + 1)), 2.0)
            points[a, 0] += push * dx
            points[a, 1] += push * dy


@kernel
def _attract(points: Points, first: Indices, second: Indices, distances: Values, step: float, grouping: float) -> None:
    for pair, wanted in enumerate(distances):
        a, b = first[pair], second[pair]
        dx, dy = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1]
        drawn = np.sqrt(dx * dx + dy * dy) + 1e-9
        weight = 1 / (wanted**2 + (grouping * (drawn - wanted)) ** 2)
        pull = min(step * weight, 1.0) * (drawn - wanted) / (2 * drawn)
        points[a, 0] -= pull * dx
        points[a, 1] -= pull * dy
        points[b, 0] += pull * dx
        points[b, 1] += pull * dy
