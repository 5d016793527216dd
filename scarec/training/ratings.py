"""Explicit ALS, regularised as Spark's is: by each user's and each article's number of ratings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

RANK, ITERATIONS, REGULARISATION = 10, 20, 0.01

_BLOCK = 20_000  # rows that are solved at once


@dataclass(frozen=True, eq=False)
class RatingFactors:
    users: NDArray[np.float32]
    articles: NDArray[np.float32]
    mean: float
    lowest: float
    highest: float

    def predict(self, users: NDArray[np.integer], articles: NDArray[np.integer]) -> NDArray[np.float64]:
        """Within the range of the ratings. A user or an article that had none gets the mean."""
        known = (users < len(self.users)) & (articles < len(self.articles))
        predicted = np.full(len(users), self.mean, np.float64)
        predicted[known] += np.einsum("ij,ij->i", self.users[users[known]], self.articles[articles[known]])
        return predicted.clip(self.lowest, self.highest)


def fit_ratings(
    users: NDArray[np.integer],
    articles: NDArray[np.integer],
    ratings: NDArray[np.floating],
    rank: int = RANK,
    iterations: int = ITERATIONS,
    regularisation: float = REGULARISATION,
    shape: tuple[int, int] | None = None,
    mean: float | None = None,
) -> RatingFactors:
    """Users and articles are numbered from 0, and each pair is rated once."""
    mean = float(ratings.mean()) if mean is None else mean
    by_user = sparse.csr_matrix((ratings.astype(np.float64) - mean, (users, articles)), shape)
    by_article = by_user.T.tocsr()
    of_users = np.random.default_rng(0).normal(0, rank**-0.5, (by_user.shape[0], rank))
    for _ in range(iterations):
        of_articles = _solve(by_article, of_users, regularisation)
        of_users = _solve(by_user, of_articles, regularisation)
    bounds = float(ratings.min()), float(ratings.max())
    return RatingFactors(of_users.astype(np.float32), of_articles.astype(np.float32), mean, *bounds)


def _solve(ratings: Any, others: NDArray[np.float64], regularisation: float) -> NDArray[np.float64]:
    """Each row's ridge regression on the vectors of the columns that it rated."""
    rank, solved = others.shape[1], []
    for start in range(0, ratings.shape[0], _BLOCK):
        block = ratings[start : start + _BLOCK]
        rated = sparse.csr_matrix((np.ones(block.nnz), block.indices, block.indptr), block.shape)
        grams = np.stack([rated @ (others * others[:, [i]]) for i in range(rank)], axis=1)
        grams += regularisation * np.maximum(np.diff(block.indptr), 1)[:, None, None] * np.eye(rank)
        solved.append(np.linalg.solve(grams, (block @ others)[..., None])[..., 0])
    return np.concatenate(solved)
