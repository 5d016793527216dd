"""Lays out some articles or readers and judges the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scarec.models.similarity.layout import Points, known_pairs, lay_out
from scarec.models.similarity.measures import Measure
from scarec.models.similarity.quality import Quality, judge
from scarec.models.similarity.rows import Indices, SparseRows


@dataclass(frozen=True)
class Drawing:
    members: Indices  # the rows of the articles or readers that are on it
    points: Points
    quality: Quality


def draw(
    members: NDArray[Any], near: SparseRows, measure: Measure, categories: Sequence[str | None], grouping: float
) -> Drawing:
    """Leaves out the members that are near no other. Categories, one for each row of `near`, only judge the map."""
    strengths = near.among(members)
    pairs = known_pairs(strengths._replace(values=measure.distance(strengths.values)))
    joined = np.flatnonzero(np.diff(pairs.indptr))
    if not len(joined):
        return Drawing(np.empty(0, np.int32), np.empty((0, 2)), Quality())
    members, pairs = members[joined].astype(np.int32), pairs[joined][:, joined]
    points = lay_out(pairs, grouping)
    return Drawing(members, points, judge(points, pairs, numbered([categories[member] for member in members])))


def numbered(categories: Sequence[str | None]) -> Indices:
    """Numbers from 0 in the order of first appearance, and -1 for no category."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) if name else -1 for name in categories], np.int32)
