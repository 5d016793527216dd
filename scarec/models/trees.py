"""Ensembles of regression trees as plain arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel

# A leaf has the feature -1. Its value is already weighted, so an ensemble predicts the sum over its trees.
NODE = np.dtype([("feature", "<i4"), ("left", "<i4"), ("right", "<i4"), ("value", "<f4"), ("threshold", "<f8")])


class Trees(NamedTuple):
    nodes: NDArray[Any]  # children are counted from their tree's root
    roots: NDArray[np.int64]

    @classmethod
    def of(cls, trees: Sequence[NDArray[Any]]) -> Self:
        return cls(np.concatenate(trees), np.cumsum([0, *map(len, trees[:-1])]))

    def predict(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        return _predict(self.nodes, self.roots, np.ascontiguousarray(features))


@kernel
def _predict(nodes: NDArray[Any], roots: NDArray[np.int64], features: NDArray[np.float32]) -> NDArray[np.float32]:
    sums = np.zeros(len(features), np.float32)
    for row in range(len(features)):
        for root in roots:
            node = nodes[root]
            while node["feature"] >= 0:
                goes_left = features[row, node["feature"]] <= node["threshold"]
                node = nodes[root + (node["left"] if goes_left else node["right"])]
            sums[row] += node["value"]
    return sums
