"""What a trainer is given."""

import glob
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import duckdb
import msgspec
from numpy.typing import NDArray

from scarec.models.fitted import FittedModel, Manifest
from scarec.records import Article, ArticleChange, ArticleUpdate
from scarec.settings import Settings
from scarec.signals.live import named
from scarec.signals.merging import merge
from scarec.storage.archive.tables import SCHEMAS, TRAFFIC, Table
from scarec.times import format_time, wall_clock

Progress = Callable[[float, str], None]  # the share that is done, and the step under way

_MEMORY_LIMIT = "768MB"  # beyond it DuckDB spills to the folder


@dataclass(frozen=True)
class TrainingSet:
    """Exported tables, seen as of `now`. The files may hold later rows: a replay exports once and moves `now`."""

    folder: Path  # holds TABLE/*.parquet
    now: int  # the publisher's clock
    since: int = 0  # where the traffic starts; the catalogue has no start
    models: Mapping[str, FittedModel] = field(default_factory=dict)  # those now serving
    progress: Progress = lambda done, step: None
    settings: Settings = field(default_factory=Settings)

    def in_process(self) -> "TrainingSet":
        return replace(self, settings=replace(self.settings, spark_master=None))

    def span(self) -> str:
        """Begins a message about too little data. An old log under the wall clock shows in the dates."""
        return f"The traffic from {format_time(self.since // 1000 * 1000)} to {format_time(self.now // 1000 * 1000)}"

    def files(self, table: Table) -> list[str]:
        return sorted(map(str, (self.folder / table).rglob("*.parquet")))

    def period(self, table: Table) -> str:
        """The SQL condition for the rows that a fit may see."""
        return f"{table}.at <= {self.now}" + (f" AND {table}.at >= {self.since}" if table in TRAFFIC else "")

    def sql(self) -> duckdb.DuckDBPyConnection:
        """A new connection, with a view of each table that is cut to the period."""
        db = duckdb.connect(config={"memory_limit": _MEMORY_LIMIT, "temp_directory": str(self.folder / "spill")})
        db.execute("SET enable_progress_bar = false")
        for table, schema in SCHEMAS.items():
            files = list(map(glob.escape, self.files(table)))
            rows = db.read_parquet(files) if files else db.from_arrow(schema.empty_table())
            rows.set_alias(table).filter(self.period(table)).create_view(table)
        return db

    def article_changes(self, *, read: bool = False) -> Iterator[ArticleChange]:
        """In the log's order. With `read`, only those of articles that were read or changed in the period.

        A change at time 0 was made before the events clock started, and may be of any period.
        """
        lately = f"""WHERE id IN (
            SELECT article FROM impressions UNION SELECT id FROM articles WHERE "at" >= {self.since} OR "at" = 0)"""
        decode = msgspec.json.Decoder(ArticleUpdate).decode
        with self.sql() as db:
            db.execute(f"""
                SELECT "update", source, takedown, "at" FROM articles {lately if read else ""}
                ORDER BY "position", "index"
            """)
            while changes := db.fetchmany(2048):
                yield from (ArticleChange(decode(update), *rest) for update, *rest in changes)

    def articles(self, *, read: bool = False) -> dict[str, Article]:
        """The catalogue as it stood at `now`, without what the stream derives from text."""
        found = {article.id: article for article in merge(self.article_changes(read=read), {}, list)}
        return {id: named(found[article.same_as], id) if article.same_as else article for id, article in found.items()}

    def fitted(
        self, name: str, arrays: Mapping[str, NDArray[Any]], metrics: Mapping[str, float], engine: str = "in-process"
    ) -> FittedModel:
        with self.sql() as db:
            [(newest,)] = db.execute('SELECT max("at") FROM impressions').fetchall()
        figures = {metric: float(value) for metric, value in metrics.items()}
        return FittedModel(Manifest(name, 0, wall_clock(), newest or 0, engine, figures), dict(arrays))
