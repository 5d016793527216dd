"""The archive that needs no server: Parquet files in the data folder, aggregated by DuckDB."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, reduce
from operator import or_
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from scarec.records import HourlyCounts
from scarec.settings import SettingsError
from scarec.storage.archive.base import FORMAT_VERSION, LAST_POSITION, Archive, ArchiveUnavailable
from scarec.storage.archive.parts import Part, Parts
from scarec.storage.archive.tables import PERSONAL, SCHEMAS, TRAFFIC, Table
from scarec.times import HOUR

_HOURLY = f"""
    SELECT hour, segment, article, count(*) AS reads
    FROM (
        SELECT "at" - ("at" % {HOUR} + {HOUR}) % {HOUR} AS hour, unnest(list_append(context, '')) AS segment, article
        FROM impressions WHERE counted
    )
    GROUP BY ALL
"""


class EmbeddedArchive(Archive):
    """Keeps each table in `FOLDER/v1/PUBLISHER/TABLE/`."""

    def __init__(self, folder: Path) -> None:
        self._root = folder / f"v{FORMAT_VERSION}"
        if others := sorted(set(folder.glob("v[0-9]*")) - {self._root}):
            raise SettingsError(f"{others[0]} is an archive of another format; this ScaRec reads {self._root.name}")

    @cached_property
    def _database(self) -> duckdb.DuckDBPyConnection:
        """Opening one takes longer than most aggregations."""
        return duckdb.connect(config={"threads": 1, "temp_directory": ""})

    def publishers(self) -> list[str]:
        folders = {manifest.parts[-3] for manifest in self._root.glob("*/*/manifest.json")}
        return sorted(re.sub(r"\+(.)", lambda letter: letter[1].upper(), folder) for folder in folders)

    def append(self, publisher: str, table: Table, rows: pa.Table) -> None:
        if len(rows):
            with self._disk():
                self._root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                parts = self._parts(publisher, table)
                parts.add(rows.select(SCHEMAS[table].names).cast(SCHEMAS[table]))
                parts.compact()

    def scan(
        self,
        publisher: str,
        table: Table,
        columns: Sequence[str] | None = None,
        *,
        since: int | None = None,
        until: int | None = None,
        users: Collection[str] | None = None,
        arrived: range | None = None,
    ) -> Iterator[pa.RecordBatch]:
        where = pc.scalar(True) if users is None else _among(table, users)
        if since is not None:
            where &= pc.field("at") >= since
        if until is not None:
            where &= pc.field("at") < until
        if arrived is not None:
            where &= (pc.field("arrived") >= arrived.start) & (pc.field("arrived") < arrived.stop)

        def chosen(part: Part) -> bool:
            return part.at.meets(since, until) and (arrived is None or part.arrived.meets(arrived.start, arrived.stop))

        with self._disk():
            yield from self._parts(publisher, table).read(chosen, columns, where, rare=users is not None)

    def last_position(self, publisher: str) -> int:
        return max((p.position.high for table in SCHEMAS for p in self._parts(publisher, table).listed()), default=0)

    def hourly_counts(self, publisher: str, since: int, until: int) -> HourlyCounts:
        columns = ["at", "article", "context", "counted"]
        schema = SCHEMAS["impressions"].empty_table().select(columns).schema
        batches = self.scan(publisher, "impressions", columns, since=since, until=until)
        with self._disk(), self._database.cursor() as database:
            database.register("impressions", pa.RecordBatchReader.from_batches(schema, batches))
            counts = database.sql(_HOURLY).to_arrow_table()
        hours, segments, articles, reads = (column.to_pylist() for column in counts.columns)
        return HourlyCounts(since, until, hours, segments, articles, reads)

    def erase(self, publisher: str, users: Collection[str], before: int = LAST_POSITION) -> None:
        with self._disk():
            for table in PERSONAL:
                theirs = _among(table, users) & (pc.field("position") < before)
                self._parts(publisher, table).remove(lambda part: part.position.low < before, theirs)

    def expire(self, publisher: str | None, arrived_before: int) -> None:
        old = pc.field("arrived") < arrived_before
        with self._disk():
            for name in [publisher] if publisher else self.publishers():
                for table in TRAFFIC:
                    self._parts(name, table).remove(lambda part: part.arrived.low < arrived_before, old)

    def _parts(self, publisher: str, table: Table) -> Parts:
        # Some file systems take `News` and `news` for one name.
        folder = re.sub("[A-Z]", lambda letter: "+" + letter[0].lower(), publisher)
        return Parts(self._root / folder / table, SCHEMAS[table])

    @contextmanager
    def _disk(self) -> Iterator[None]:
        try:
            yield
        except (OSError, duckdb.Error) as error:
            raise ArchiveUnavailable(f"The archive in {self._root.parent} failed: {error}") from error


def _among(table: Table, users: Collection[str]) -> pc.Expression:
    ids = pa.array(list(users), pa.string())
    return reduce(or_, (pc.field(column).isin(ids) for column in PERSONAL[table]))
