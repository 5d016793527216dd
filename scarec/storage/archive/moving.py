"""Copying one archive into another."""

from collections.abc import Iterator

from scarec.storage.archive.base import Archive
from scarec.storage.archive.parquet import ROW_GROUP_BYTES, regrouped
from scarec.storage.archive.tables import SCHEMAS


def copy_rows(source: Archive, target: Archive, publisher: str) -> Iterator[int]:
    """Yields how many rows each step copied. Running it again doubles nothing."""
    for table in SCHEMAS:
        for rows in regrouped(source.scan(publisher, table), ROW_GROUP_BYTES):
            target.append(publisher, table, rows)
            yield len(rows)
