"""Scores with ALS factors. The model holds articles only: a reader's vector is solved for from their history."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from scarec.models.fitted import FittedModel, unpack_texts

Vector: TypeAlias = NDArray[np.float32]


class Factors:
    def __init__(self, model: FittedModel) -> None:
        arrays = model.arrays
        self.articles = unpack_texts(arrays["articles"])
        self.vectors: Vector = arrays["factors"]
        self.explicit = bool(arrays["explicit"])
        self.mean = float(arrays["mean"])  # of the ratings; 0 for implicit feedback
        self._alpha, self._epsilon, self._click_weight = arrays["confidence"].tolist()
        self._ridge, self._ridge_per_article = arrays["ridge"].tolist()  # the engines regularise differently
        self._borrowed = dict(zip(arrays["clusters"].tolist(), arrays["cluster_means"], strict=True))
        self._everybody: Vector = arrays["reader_mean"]
        precise = self.vectors.astype(np.float64)
        self._gram = precise.T @ precise * (not self.explicit)  # to implicit ALS, each unread article is a weak 0
        self._identity = np.eye(len(self._gram))

    def from_reads(self, rows: NDArray[np.intp], clicked: NDArray[np.bool_]) -> Vector:
        """The vector of a reader who read these articles, each given once."""
        extra = self._alpha * np.log1p(np.where(clicked, self._click_weight, 1.0) / self._epsilon)
        return self._solve(rows, extra, 1 + extra)

    def from_ratings(self, rows: NDArray[np.intp], ratings: NDArray[np.floating]) -> Vector:
        return self._solve(rows, np.ones(len(rows)), ratings - self.mean)

    def borrowed(self, cluster: int | None) -> Vector:
        """The mean vector of a context cluster's readers, or else of all readers."""
        return self._borrowed.get(cluster, self._everybody)  # type: ignore[no-any-return]

    def _solve(self, rows: NDArray[np.intp], weights: NDArray[np.floating], targets: NDArray[np.floating]) -> Vector:
        """One half-step of ALS: ridge regression on the article vectors."""
        read = self.vectors[rows].astype(np.float64)
        ridge = (self._ridge + self._ridge_per_article * len(rows)) * self._identity
        return np.linalg.solve(self._gram + (read.T * weights) @ read + ridge, targets @ read).astype(np.float32)
