"""ALS on who read what or, where readers rate articles, on their ratings."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
from msgspec import Meta
from numpy.typing import NDArray

from scarec.models.clusters import Clusters
from scarec.models.factors import Factors
from scarec.models.fitted import FittedModel, pack_texts
from scarec.models.ratings import DOUBT, LowRatings
from scarec.settings import Positive
from scarec.training.engines.interface import AlsTask, Engine
from scarec.training.engines.start import open_engine
from scarec.training.held_out import hit_rates, rating_errors
from scarec.training.situations import define_assignment, define_situations
from scarec.training.trainer import Every, TooLittleData, Trainer, Window
from scarec.training.training_set import TrainingSet

Arrays = dict[str, NDArray[Any]]
Above0 = Annotated[float, Meta(gt=0, le=1e6)]
Rank = Annotated[int, Meta(gt=0, le=256)]

MIN_PAIRS = 100
MAX_HELD_OUT_READERS = 2000
MAX_READS = 1000  # of one reader; more is a crawler


@dataclass(frozen=True)
class AlsTrainer(Trainer, LowRatings):
    tables = ("impressions", "engagements")

    every: Every = timedelta(hours=1)
    window: Window = timedelta(days=3)
    feedback: Annotated[
        Literal["auto", "implicit", "explicit"],
        "auto is explicit if most reads are rated.",
    ] = "auto"
    max_articles: Annotated[Positive, "Only so many of the most read articles are fitted."] = 20_000

    rank: Annotated[Rank, "The length of each vector."] = 32
    iterations: Annotated[Positive, "How many rounds a fit takes."] = 10
    regularisation: Annotated[Above0, "The penalty λ, in-process."] = 30.0
    spark_regularisation: Annotated[Above0, "The penalty λ on Spark, which multiplies it by the number of reads."] = 0.3
    alpha: Annotated[Above0, "Confidence is 1 + alpha · log(1 + r / epsilon)."] = 10.0
    epsilon: Annotated[Above0, "It divides r in the confidence. A plain read has an r of 1."] = 1.0
    click_weight: Annotated[Above0, "The r of a click in a served list."] = 2.0
    long_read_weight: Annotated[Above0, "The r of a long read."] = 3.0
    long_read: Annotated[timedelta, "From this length on, a read is long."] = timedelta(seconds=60)

    explicit_rank: Annotated[Rank, "The length of each vector, for ratings."] = 10
    explicit_iterations: Annotated[Positive, "How many rounds a fit of ratings takes."] = 20
    explicit_regularisation: Annotated[
        Above0 | None, "The penalty λ, for ratings. Unset: an eighth of their standard deviation."
    ] = None

    def fit(self, data: TrainingSet) -> FittedModel:
        with open_engine(data) as engine:
            data.progress(0.1, "pairing readers and articles")
            articles, explicit = self._define_pairs(engine)
            pairs = engine.number("SELECT count(*) FROM pairs")
            if pairs < MIN_PAIRS:
                what = "ratings" if explicit else "reads by returning readers of articles that others read too"
                raise TooLittleData(f"{data.span()} has {pairs:.0f} {what}, and {MIN_PAIRS} are needed")
            readers = engine.number("SELECT count(DISTINCT reader) FROM pairs")

            data.progress(0.3, "fitting ALS")
            if explicit:
                tenth = "(reader % 99991 + 1) * (CAST(item AS BIGINT) + 7919) % 10007 % 10 = 0"
                engine.define("rated", f"SELECT reader, item, rating, {tenth} AS held_out FROM pairs")
                arrays = self.fit_ratings(engine, articles, data.models.get("clusters"))
            else:
                arrays = self._fit_reads(engine, articles, readers, data.models.get("clusters"))
            data.progress(0.8, "testing on held-out data")
            factors = Factors(data.fitted("als", arrays, {}))
            quality = rating_errors(engine, factors) if explicit else hit_rates(engine, factors)
            metrics = {"readers": readers, "articles": len(articles), "pairs": pairs, **quality}
            return data.fitted("als", arrays, metrics, engine.name)

    def _define_pairs(self, engine: Engine) -> tuple[list[str], bool]:
        """Defines `pairs`, in which an item is a place in the returned list of articles, most read first."""
        engine.define(
            "read_pairs",
            """SELECT reader, article, max(moment) AS moment, bool_or(clicked) AS clicked,
                max_by(rating, CASE WHEN rating IS NOT NULL THEN moment END) AS rating
            FROM reads WHERE reader IS NOT NULL GROUP BY reader, article""",
            keep=True,
        )
        mostly_rated = engine.number("SELECT 2 * count(rating) - count(*) FROM read_pairs") > 0
        explicit = mostly_rated if self.feedback == "auto" else self.feedback == "explicit"
        liked = f"coalesce(rating > {self.low_rating:.17e}, true)"
        usable = (
            "rating IS NOT NULL"
            if explicit
            else f"""{liked} AND reader IN (
            SELECT reader FROM read_pairs WHERE {liked} GROUP BY reader HAVING count(*) BETWEEN 2 AND {MAX_READS})"""
        )
        articles = engine.fetch(f"""
            SELECT article, count(*) AS n FROM read_pairs WHERE {usable}
            GROUP BY article HAVING n >= 2 ORDER BY n DESC, article LIMIT {self.max_articles}""")[0]
        engine.put("items", pa.table({"article": articles, "item": np.arange(len(articles), dtype=np.int32)}))
        engine.define(
            "pairs",
            f"""SELECT reader, item, moment, clicked, rating, seconds >= {self.long_read.total_seconds()} AS long_read
            FROM read_pairs JOIN items USING (article)
            LEFT JOIN (SELECT reader, article, max(seconds) AS seconds FROM dwells GROUP BY reader, article)
            USING (reader, article) WHERE {usable}""",
            keep=True,
        )
        return articles.to_pylist(), explicit

    def _fit_reads(self, engine: Engine, articles: list[str], readers: float, clusters: FittedModel | None) -> Arrays:
        """Holds out whole readers, who are then folded in as serving does it."""
        held_out = f"reader % {max(20, int(readers / MAX_HELD_OUT_READERS))} = 0"
        strength = f"""CASE WHEN long_read THEN {self.long_read_weight:e}
            WHEN clicked THEN {self.click_weight:e} ELSE 1e0 END"""
        value = f"{self.alpha:e} * ln(1 + {strength} / {self.epsilon:e})"
        engine.define("split", f"SELECT *, {value} AS value, {held_out} AS held_out FROM pairs")
        task = AlsTask(len(articles), self.rank, self.iterations, self.regularisation, self.spark_regularisation, False)
        return self._factorised(engine, articles, task, clusters) | {"mean": np.array(0.0)}

    def fit_ratings(self, engine: Engine, articles: list[str], clusters: FittedModel | None = None) -> Arrays:
        """Fits the view `rated` (reader, item, rating, held_out). The factors learn what the biases leave over."""
        known = "FROM rated WHERE NOT held_out"
        mean, spread = (engine.number(f"SELECT {figure}(rating) {known}") for figure in ("avg", "stddev_pop"))
        # `Biases` in SQL, as the ratings stay in the engine.
        above = f"rating - {mean:.17e}"
        engine.define(
            "biases", f"SELECT item, sum({above}) / (count(*) + {DOUBT}) AS bias {known} GROUP BY item", keep=True
        )
        engine.define(
            "split",
            f"""SELECT *, above - sum(if(held_out, 0e0, above)) OVER own / (sum(if(held_out, 0, 1)) OVER own + {DOUBT})
                AS value
            FROM (SELECT *, {above} - coalesce(bias, 0) AS above FROM rated LEFT JOIN biases USING (item))
            WINDOW own AS (PARTITION BY reader)""",
            keep=True,
        )
        fitted, biases = engine.fetch("SELECT item, bias FROM biases"), np.zeros(len(articles), np.float32)
        biases[fitted["item"].to_numpy()] = fitted["bias"].to_numpy()
        penalty = self.explicit_regularisation or (spread or 1) / 8  # so that any scale of ratings fits alike
        task = AlsTask(len(articles), self.explicit_rank, self.explicit_iterations, 0, penalty, True)
        return self._factorised(engine, articles, task, clusters) | {"mean": np.array(mean), "biases": biases}

    def _factorised(self, engine: Engine, articles: list[str], task: AlsTask, clusters: FittedModel | None) -> Arrays:
        engine.define("fitted_pairs", "SELECT reader, item, value FROM split WHERE NOT held_out")
        fit = engine.als("fitted_pairs", task)
        return {
            "articles": pack_texts(articles),
            "factors": fit.factors,
            "explicit": np.array(task.explicit),
            "confidence": np.array([self.alpha, self.epsilon, self.click_weight]),
            "ridge": np.array([fit.ridge, fit.ridge_per_article]),
            **_mean_readers(engine, task.rank, clusters),
        }


def _mean_readers(engine: Engine, rank: int, clusters: FittedModel | None) -> Arrays:
    """What a reader with no history borrows. A cluster too small to hide its readers in has no mean."""
    means = ", ".join(f"avg(f{i})" for i in range(rank))
    query = f"SELECT -1, {means} FROM reader_factors"
    if clusters:
        define_situations(engine)
        define_assignment(engine, Clusters(clusters))
        query += f"""
            UNION ALL SELECT cluster, {means} FROM reader_factors
            JOIN (SELECT DISTINCT reader, cluster FROM clustered) USING (reader)
            GROUP BY cluster HAVING count(*) >= 10"""
    rows = np.column_stack([column.to_numpy() for column in engine.fetch(f"{query} ORDER BY 1").columns])
    vectors = rows[:, 1:].astype(np.float32)
    return {"reader_mean": vectors[0], "clusters": rows[1:, 0].astype(np.int64), "cluster_means": vectors[1:]}
