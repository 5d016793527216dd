"""Copying one archive into another."""

from collections.abc import Iterator

import pyarrow.compute as pc

from scarec.storage.archive.archive import LAST_POSITION, Archive
from scarec.storage.archive.parquet import ROW_GROUP_BYTES, regrouped
from scarec.storage.archive.tables import SCHEMAS


def copy_rows(source: Archive, target: Archive, publisher: str, up_to: int = LAST_POSITION) -> Iterator[int]:
    """Yields how many rows each step went through. Running it again doubles nothing."""
    for table in SCHEMAS:
        for rows in regrouped(source.scan(publisher, table), ROW_GROUP_BYTES):
            target.append(publisher, table, rows.filter(pc.field("position") <= up_to))
            yield len(rows)
