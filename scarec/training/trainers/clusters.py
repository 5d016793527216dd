"""k-means on readers' contexts."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

import numpy as np
import pyarrow as pa
from msgspec import Meta
from numpy.typing import NDArray

from scarec.models.clusters import CLUSTER, HOUR_OF_DAY, WEEKDAY, Clusters
from scarec.models.fitted import FittedModel, pack_texts
from scarec.records import HourlyCounts
from scarec.times import HOUR, millis
from scarec.training.engines.interface import Engine
from scarec.training.engines.start import open_engine
from scarec.training.situations import define_assignment, define_encoding, define_situations
from scarec.training.trainer import Every, TooLittleData, Trainer
from scarec.training.training_set import TrainingSet

MIN_READS = 100
MAX_COMMON, MAX_RARE = 256, 64  # columns


@dataclass(frozen=True)
class ClustersTrainer(Trainer):
    every: Every = timedelta(hours=24)
    k: Annotated[int, Meta(ge=2, le=200), "The number of clusters."] = 19
    elbow: Annotated[bool, "Chooses the number of clusters, up to k, at the elbow of WSSSE."] = False
    rare_share: Annotated[float, Meta(ge=0, le=0.1), "Values with less of the reads share a column."] = 0.002
    time_weight: Annotated[float, Meta(gt=0, le=10), "The weight of hour and weekday. Others have 1."] = 0.25
    half_life: Annotated[timedelta, "The half-life of the traffic that centres follow."] = timedelta(hours=24)

    def fit(self, data: TrainingSet) -> FittedModel:
        with open_engine(data) as engine:
            data.progress(0.1, "encoding contexts")
            define_situations(engine)
            reads = engine.number("SELECT sum(weight) FROM situations")
            if reads < MIN_READS:
                raise TooLittleData(f"{data.span()} has {reads:.0f} reads, and {MIN_READS} are needed")
            columns = self._columns(engine, reads)
            scale = np.array(
                [self.time_weight if c.partition("=")[0] in (HOUR_OF_DAY, WEEKDAY) else 1 for c in columns]
            )
            define_encoding(engine, columns)
            points = "SELECT situation, max(weight) AS weight, array_sort(collect_list(place)) AS places FROM hot"
            engine.define("points", f"{points} GROUP BY situation", keep=True)
            data.progress(0.4, "fitting k-means")
            centres, wssse = self._centres(engine, scale.astype(np.float64))
            numbers = _kept_numbers(columns, centres, data.models.get("clusters"))
            arrays = {"columns": pack_texts(columns), "scale": scale, "centres": centres, "numbers": numbers}
            metrics = {"clusters": len(centres), "reads": reads, "wssse": wssse, "wssse_per_read": wssse / reads}
            return data.fitted("clusters", arrays, metrics, engine.name)

    def past_counts(self, data: TrainingSet, model: FittedModel) -> HourlyCounts:
        with open_engine(data.in_process()) as engine:
            define_situations(engine)
            define_assignment(engine, Clusters(model))
            counts = engine.fetch(f"""
                SELECT moment - pmod(moment, {HOUR}), concat('{CLUSTER}=', cluster), article, count(*)
                FROM clustered GROUP BY ALL""")
        hours, segments, articles, reads = (column.to_pylist() for column in counts.columns)
        since, until = data.since - data.since % HOUR, model.manifest.data_until + 1
        return HourlyCounts(since, until, hours, segments, articles, reads, CLUSTER)

    def follow(self, data: TrainingSet, model: FittedModel) -> FittedModel:
        """Streaming k-means: moves each centre toward the reads that it has had since the model last saw any."""
        clusters = Clusters(model)
        with open_engine(data.in_process()) as engine:
            define_situations(engine)
            define_assignment(engine, clusters)
            rows = pa.table({"cluster": clusters.numbers, "centre": np.arange(len(clusters.numbers))})
            engine.put("centres", rows)
            sums = engine.fetch("""
                SELECT centre, place, sum(hot.weight / size) FROM hot JOIN assigned USING (situation)
                JOIN (SELECT cluster, sum(weight) AS size FROM assigned GROUP BY cluster) USING (cluster)
                JOIN centres USING (cluster) GROUP BY centre, place""")
            sizes = engine.fetch("""
                SELECT CAST(coalesce(sum(weight), 0) AS DOUBLE) FROM centres LEFT JOIN assigned USING (cluster)
                GROUP BY centre ORDER BY centre""")[0].to_numpy()
        means = np.zeros_like(clusters.centres)
        means[sums[0].to_numpy(), sums[1].to_numpy()] = sums[2].to_numpy()
        # Until it has been followed, a centre weighs as much as an even share of the fit's reads.
        before = model.arrays.get("weights", np.full(len(sizes), model.manifest.metrics["reads"] / len(sizes)))
        weights = before * 0.5 ** ((data.now - data.since) / max(millis(self.half_life), 1)) + sizes
        step = (sizes / np.maximum(weights, 1))[:, None]
        centres = (1 - step) * clusters.centres + step * means * model.arrays["scale"]
        return data.fitted("clusters", model.arrays | {"centres": centres, "weights": weights}, model.manifest.metrics)

    def _columns(self, engine: Engine, reads: float) -> list[str]:
        engine.define(
            "totals", "SELECT segment, name, sum(weight) AS n FROM segments GROUP BY segment, name", keep=True
        )
        enough = self.rare_share * reads
        engine.define(
            "common", f"SELECT segment FROM totals WHERE n >= {enough} ORDER BY n DESC, segment LIMIT {MAX_COMMON}"
        )
        columns = engine.fetch(f"""
            SELECT segment FROM common UNION ALL (
                SELECT name FROM totals ANTI JOIN common USING (segment)
                GROUP BY name ORDER BY sum(n) DESC, name LIMIT {MAX_RARE})""")
        return sorted(columns[0].to_pylist())

    def _centres(self, engine: Engine, scale: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
        most = int(engine.number(f"SELECT count(*) FROM (SELECT DISTINCT places FROM points LIMIT {self.k})"))
        if most < 2:
            raise TooLittleData("All reads have the same context and hour, so there is nothing to cluster")
        if not self.elbow or most < 4:
            return engine.kmeans("points", scale, most)
        ks = np.unique(np.geomspace(2, most, 12).round().astype(int))
        fits = [engine.kmeans("points", scale, int(k)) for k in ks]
        wssse = np.array([cost for _, cost in fits])
        chord = np.interp(ks, ks[[0, -1]], wssse[[0, -1]])
        return fits[int((chord - wssse).argmax())]  # the elbow lies farthest below the line between the ends


def _kept_numbers(columns: list[str], centres: NDArray[np.float64], before: FittedModel | None) -> NDArray[np.int64]:
    """Pairs new centres with old ones at the least total distance. Others take the lowest free numbers."""
    from scipy.optimize import linear_sum_assignment

    numbers = np.full(len(centres), -1)
    if before:
        old = Clusters(before)
        _, new_places, old_places = np.intersect1d(columns, old.columns, return_indices=True)
        products = centres[:, new_places] @ old.centres[:, old_places].T
        new, matched = linear_sum_assignment((centres**2).sum(axis=1)[:, None] + old.norms - 2 * products)
        numbers[new] = old.numbers[matched]
    numbers[numbers < 0] = np.setdiff1d(np.arange(len(centres)), numbers)[: (numbers < 0).sum()]
    return numbers
