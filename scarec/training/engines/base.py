"""What both engines do. Trainers state their data in SQL, once, and it stays in the engine until it is fitted.

The SQL is Spark's, kept to what DuckDB also reads. It starts from the views `reads` and `dwells`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scarec.models.trees import Trees
from scarec.settings import SettingsError
from scarec.training.training_set import TrainingSet

SEED = 2016

# Spark's ALS takes 32-bit ids. A hash needs no table of readers, and merges about one in 1,000 of 2 million.
_READER = "CAST(CAST(conv(substr(md5(t.user), 1, 8), 16, 10) AS BIGINT) % 2147483647 AS INT) AS reader"
_VIEWS = {
    "reads": f"""
        SELECT {_READER}, article, t.at AS moment, context, recommendation IS NOT NULL AS clicked, rating, counted
        FROM impressions t WHERE t.source IS DISTINCT FROM 'widget-uncounted'""",
    "dwells": f"SELECT {_READER}, article, seconds FROM engagements t",
}


class AlsTask(NamedTuple):
    articles: int
    rank: int
    iterations: int
    ridge: float  # `implicit` penalises every vector alike ...
    ridge_per_pair: float  # ... and Spark, like explicit ALS in both engines, by its number of pairs
    explicit: bool  # `value` is a centred rating; otherwise it is the confidence less 1


class AlsFit(NamedTuple):
    factors: NDArray[np.float32]  # of the articles
    ridge: float  # a reader's penalty is ridge + ridge_per_article × the number of their articles
    ridge_per_article: float


class TreesTask(NamedTuple):
    method: Literal["forest", "boosted"]
    trees: int
    depth: int
    min_leaf: int
    learning_rate: float  # of boosting


class Engine(ABC):
    name: ClassVar[str]

    @abstractmethod
    def define(self, view: str, sql: str, *, keep: bool = False) -> None:
        """With `keep`, the rows are computed once."""

    @abstractmethod
    def put(self, view: str, rows: pa.Table) -> None:
        """Hands over a table no larger than a model."""

    @abstractmethod
    def fetch(self, sql: str) -> pa.Table:
        """For totals, vocabularies and held-out samples, and never for the training data."""

    @abstractmethod
    def als(self, view: str, task: AlsTask) -> AlsFit:
        """Factorises (reader, item, value). Defines `reader_factors` as (reader, f0, f1, ...)."""

    @abstractmethod
    def kmeans(self, view: str, scale: NDArray[np.float64], k: int) -> tuple[NDArray[np.float64], float]:
        """Clusters (situation, weight, places), whose vectors hold `scale` at `places`. Gives centres and WSSSE."""

    @abstractmethod
    def regressor(self, features: NDArray[np.float32], task: TreesTask) -> "Regressor":
        """`features` has a row for each item."""

    @abstractmethod
    def close(self) -> None: ...

    def number(self, sql: str) -> float:
        return float(self.fetch(sql).column(0)[0].as_py() or 0)


class Regressor(ABC):
    @abstractmethod
    def fit(self, sql: str) -> Trees:
        """Fits the rows (item, label) of a query."""


@contextmanager
def open_engine(data: TrainingSet) -> Iterator[Engine]:
    engine: Engine
    if data.settings.spark_master:
        try:
            from scarec.training.engines.spark import SparkEngine
        except ModuleNotFoundError as error:
            raise SettingsError(f"SCAREC_SPARK_MASTER is set, and needs ScaRec's `spark` extra ({error})") from None
        data.progress(0, "starting Spark")
        engine = SparkEngine(data)
    else:
        from scarec.training.engines.in_process import InProcessEngine

        engine = InProcessEngine(data)
    with closing(engine):
        for view, sql in _VIEWS.items():
            engine.define(view, sql)
        yield engine


def factor_columns(factors: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
    return {f"f{i}": column for i, column in enumerate(factors.T)}
