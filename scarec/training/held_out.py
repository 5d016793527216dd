"""How well ALS factors predict what they were not fitted on: the rows of the view `split` that are `held_out`."""

import numpy as np
import pyarrow as pa

from scarec.models.factors import Factors
from scarec.training.engines.interface import Engine, factor_columns

_TOP = 10


def hit_rates(engine: Engine, factors: Factors) -> dict[str, float]:
    """How often a reader's last read is in the top ten that their earlier reads give, beside a most-read list."""
    sample = engine.fetch("SELECT reader, item, clicked FROM split WHERE held_out ORDER BY reader, moment, item")
    readers, items, clicked = (column.to_numpy() for column in sample.columns)
    hits = []
    for reads in np.split(np.arange(len(readers)), np.flatnonzero(np.diff(readers)) + 1):
        earlier = items[reads[:-1]].astype(np.int64)
        if (vector := factors.from_reads(earlier, clicked[reads[:-1]])) is not None:
            scores, last = factors.vectors @ vector, items[reads[-1]]
            scores[earlier] = -np.inf
            # Items are numbered from the most read.
            hits.append(((scores >= scores[last]).sum() <= _TOP, last - (earlier < last).sum() < _TOP))
    if not hits:
        return {}
    ours, most_read = np.mean(hits, axis=0)
    return {"hit_rate_at_10": ours, "most_read_hit_rate_at_10": most_read, "held_out_readers": len(hits)}


def rating_errors(engine: Engine, factors: Factors) -> dict[str, float]:
    """Mean squared errors, beside that of always predicting the mean. Predictions are kept within the scale."""
    columns = factor_columns(factors.vectors)
    engine.put("item_factors", pa.table({"item": np.arange(len(factors.vectors), dtype=np.int32), **columns}))
    predicted = " + ".join(f"r.{name} * i.{name}" for name in columns)
    errors = engine.fetch(f"""
        SELECT held_out,
            avg(pow(rating - least(greatest(rating - value + coalesce({predicted}, 0), lowest), highest), 2)) AS mse,
            avg(pow(rating - {factors.biases.mean:.17e}, 2)) AS variance
        FROM split LEFT JOIN reader_factors r USING (reader) JOIN item_factors i USING (item)
        CROSS JOIN (SELECT min(rating) AS lowest, max(rating) AS highest FROM split) GROUP BY held_out""")
    metrics: dict[str, float] = {}
    for row in errors.to_pylist():
        test = {"test_mse": row["mse"], "mean_only_test_mse": row["variance"]}
        metrics |= test if row["held_out"] else {"train_mse": row["mse"]}
    return metrics
