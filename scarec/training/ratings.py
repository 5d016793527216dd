"""Explicit ALS, regularised as Spark's is: by each user's and each article's number of ratings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_BLOCK = 20_000  # rows that are solved at once


def factorise(
    by_user: Any, rank: int, iterations: int, regularisation: float
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The vectors of the users and of the articles, from a sparse matrix of centred ratings."""
    by_article = by_user.T.tocsr()
    of_users = np.random.default_rng(0).normal(0, rank**-0.5, (by_user.shape[0], rank))
    for _ in range(iterations):
        of_articles = _solve(by_article, of_users, regularisation)
        of_users = _solve(by_user, of_articles, regularisation)
    return of_users.astype(np.float32), of_articles.astype(np.float32)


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
