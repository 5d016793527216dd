"""Starts the engine that the settings name. Each is imported only then, as Spark is optional."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from scarec.settings import SettingsError
from scarec.training.engines.interface import Engine
from scarec.training.training_set import TrainingSet

# Spark's ALS takes 32-bit ids. A hash needs no table of readers, and merges about one in 1,000 of 2 million.
_READER = "CAST(CAST(conv(substr(md5(t.user), 1, 8), 16, 10) AS BIGINT) % 2147483647 AS INT) AS reader"
_VIEWS = {
    "reads": f"""
        SELECT {_READER}, article, t.at AS moment, context, recommendation IS NOT NULL AS clicked, rating, counted
        FROM impressions t WHERE t.source IS DISTINCT FROM 'widget-uncounted'""",
    "dwells": f"SELECT {_READER}, article, seconds FROM engagements t",
}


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
