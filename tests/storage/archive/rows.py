"""Rows for the archive's tests."""

import pyarrow as pa

from scarec.storage.archive.tables import PERSONAL, SCHEMAS

NOON = 1_800_014_400_000  # the start of an hour


def rows(table, *records, first=0, arrived=NOON):
    """Three rows to a log entry."""
    filled = [
        {"position": (arrived << 20) + n // 3, "index": n % 3, "arrived": arrived, "at": NOON, **record}
        for n, record in enumerate(records, first)
    ]
    return pa.Table.from_pylist(filled, SCHEMAS[table])


def reads(count, first=0, **fields):
    numbers = range(first, first + count)
    records = [{"article": f"a{n}", "user": f"u{n % 5}", "context": [], "counted": True} for n in numbers]
    return rows("impressions", *records, first=first, **fields)


def stored(archive, publisher, table="impressions", **filters):
    found = pa.Table.from_batches(archive.scan(publisher, table, **filters), SCHEMAS[table])
    return found.sort_by([("position", "ascending"), ("index", "ascending")]).to_pylist()


def erase(archive, publisher, users):
    for table in PERSONAL:
        archive.erase(
            publisher, table, pa.Table.from_batches(archive.scan(publisher, table, users=users), SCHEMAS[table])
        )
