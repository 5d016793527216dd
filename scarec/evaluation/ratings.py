"""Compares the ways of predicting explicit ratings by their mean squared errors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import Struct
from numpy.typing import NDArray

from scarec.models.factors import Factors
from scarec.models.similarity.rows import SparseRows, Values
from scarec.models.similarity.shared_reads import History, Search
from scarec.training.engines.start import open_engine
from scarec.training.trainer import TooLittleData
from scarec.training.trainers.als import AlsTrainer
from scarec.training.trainers.similarity import Similarity
from scarec.training.training_set import TrainingSet

TEST_SHARE = 0.2


class RatingError(Struct, frozen=True):
    method: str
    train_mse: float
    test_mse: float
    coverage: float  # the share of the test ratings that the method could predict; the others get the biases


class RatingComparison(Struct, frozen=True):
    train_ratings: int
    test_ratings: int
    measure: str  # of the two neighbour methods
    errors: list[RatingError]


def compare_ratings(data: TrainingSet) -> RatingComparison:
    """Holds out the latest fifth of each reader's ratings. Raises TooLittleData where that leaves nothing to test."""
    trainer, search = data.settings.of(Similarity, "similarity"), data.settings.of(Search, "similar-readers")
    reads = trainer.load(data)
    rated = reads.rows.where(~np.isnan(reads.rows.values))
    held_out = rated.places() < np.floor(TEST_SHARE * rated.sizes())[rated.owners()]
    if not held_out.any():
        raise TooLittleData(f"No reader has rated five articles that have {trainer.min_readers} readers or more")
    train, articles = rated.where(~held_out), len(reads.articles)

    als, mean = _fit_als(data, train, reads.articles), float(train.values.mean())
    shared = trainer.compare(train, articles, rated=True)
    predictions: dict[str, NDArray[Any]] = {
        "mean": np.full(len(held_out), mean),
        "biases": _predict(rated, train, shared.expected),
        "als": _predict(rated, train, lambda history: _by_factors(als, history)),
        "also-read": _predict(rated, train, shared.ratings_by_articles),
        "similar-readers": _predict(rated, train, lambda history: shared.by_readers(history, search)),
    }
    errors, scale = [], (train.values.min(), train.values.max())
    for method, predicted in predictions.items():
        within_scale = np.where(np.isnan(predicted), predictions["biases"], predicted).clip(*scale)
        squares = (within_scale - rated.values) ** 2
        figures = squares[~held_out].mean(), squares[held_out].mean(), np.isfinite(predicted[held_out]).mean()
        errors.append(RatingError(method, *map(float, figures)))
    return RatingComparison(len(train.columns), int(held_out.sum()), shared.measure.name, errors)


def _fit_als(data: TrainingSet, train: SparseRows, articles: list[str]) -> Factors:
    ratings = {"reader": train.owners(), "item": train.columns, "rating": train.values.astype(np.float64)}
    with open_engine(data.in_process()) as engine:
        engine.put("rated", pa.table(ratings | {"held_out": np.zeros(len(train.values), np.bool_)}))
        return Factors(data.fitted("als", data.settings.of(AlsTrainer, "als").fit_ratings(engine, articles), {}))


def _by_factors(factors: Factors, history: History) -> Values:
    vector, usual = factors.from_ratings(history.articles, history.ratings)
    return factors.predict(factors.borrowed(None) if vector is None else vector, usual)


def _predict(wanted: SparseRows, known: SparseRows, method: Callable[[History], Values]) -> Values:
    """A reader is never their own neighbour, nor is an article, so no rating predicts itself."""
    readers = np.flatnonzero(wanted.sizes()).tolist()
    return np.concatenate([method(History(*known.row(reader), reader))[wanted.row(reader)[0]] for reader in readers])
