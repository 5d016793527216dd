"""What both archives do."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from scarec.records import HourlyCounts
from scarec.storage.archive.parquet import write_parquet
from scarec.storage.archive.tables import SCHEMAS, Table
from scarec.times import SECOND

FORMAT_VERSION = 1
LAST_POSITION = 2**63 - 1
LOG_ORDER = [("position", "ascending"), ("index", "ascending")]

_GRAIN = 5 * SECOND  # rows that arrived this close together are sorted together


class ArchiveUnavailable(Exception):
    """The archive cannot be reached or written just now. Nothing is lost: the log keeps what it has not taken."""


class Archive(ABC):
    """Any process may read, erase or expire while the archiver appends."""

    @abstractmethod
    def publishers(self) -> list[str]: ...

    @abstractmethod
    def append(self, publisher: str, table: Table, rows: pa.Table) -> None:
        """Stores rows for good and makes them readable. A row that is already there is not stored again."""

    @abstractmethod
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
        """Streams the rows with `since <= at < until`, in no given order."""

    def in_order(self, publisher: str, table: Table, size: int) -> Iterator[pa.Table]:
        """All rows in the log's order, in tables of about `size` rows. Only one table is in memory at a time."""
        arrivals: Counter[int] = Counter()
        for batch in self.scan(publisher, table, ["arrived"]):
            moments, counts = np.unique(batch["arrived"].to_numpy() // _GRAIN, return_counts=True)
            arrivals.update(dict(zip(moments.tolist(), counts.tolist(), strict=True)))
        start, held, last = 0, 0, max(arrivals, default=0)
        for moment in sorted(arrivals):
            if (held := held + arrivals[moment]) >= size or moment == last:
                batches = self.scan(publisher, table, arrived=range(start, start := (moment + 1) * _GRAIN))
                yield pa.Table.from_batches(batches, SCHEMAS[table]).sort_by(LOG_ORDER)
                held = 0

    def export(self, publisher: str, table: Table, folder: Path, *, since: int | None = None) -> None:
        """Streams rows into Parquet files in `folder`. With no rows, it writes one file that holds the schema."""
        folder.mkdir(parents=True, exist_ok=True)
        write_parquet(folder / f"{table}.parquet", SCHEMAS[table], self.scan(publisher, table, since=since))

    @abstractmethod
    def last_position(self, publisher: str) -> int:
        """The highest position in any table, or 0."""

    @abstractmethod
    def hourly_counts(self, publisher: str, since: int, until: int) -> HourlyCounts:
        """Aggregates the counted impressions of whole hours, each named by its first millisecond."""

    @abstractmethod
    def erase(self, publisher: str, users: Collection[str], before: int = LAST_POSITION) -> None:
        """Removes these users' rows from every table, up to the position `before`."""

    def purge(self) -> None:  # noqa: B027
        """Returns once erased rows are off the disk too."""

    @abstractmethod
    def expire(self, publisher: str | None, arrived_before: int) -> None:
        """Removes old traffic, of every publisher if none is named. Articles and documents stay."""
