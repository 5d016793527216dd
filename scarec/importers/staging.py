"""Holds the rows of all files in a scratch DuckDB, which sorts and de-duplicates more than fits in memory."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

import duckdb
import msgspec
import pyarrow as pa

from scarec.records import ArticleUpdate, Source
from scarec.times import parse_time

SEPARATOR = "\x1f"
_MEMORY = 256 * 10**6
_ROWS_IN_MEMORY = 100_000  # a sort that spills still needs room for about so many
_TEXT, _INT = pa.string(), pa.int64()
IMPRESSIONS = pa.schema(
    {
        "publisher": _TEXT,
        "line": _INT,
        "at": _INT,
        "article": _TEXT,
        "user": _TEXT,
        "context": _TEXT,  # segments with SEPARATOR between them: text sorts in half the memory that lists take
        "id": _TEXT,
        "recommendation": _TEXT,
        "rating": pa.float32(),
    }
)
_ARTICLES = pa.schema(
    {"publisher": _TEXT, "line": _INT, "id": _TEXT, "at": _INT, "published_at": _INT, "start": _INT, "size": _INT}
)

# A read's id comes from what it says, so it is the same in any file, on any day. Stored ids depend on this formula.
_KEY = """md5_number_upper(concat_ws(chr(31), publisher, article, coalesce("user", ''), "at", id))"""

_SIZE = """SELECT count(*), avg(strlen(concat(article, "user", context, recommendation))) FROM impressions"""

# Equal rows within a file are separate reads, as of two unknown readers in one second, and are numbered.
# Across files they are the same read.
_DROP_REPEATS = """
    CREATE TABLE equal AS
        SELECT rowid AS place, key, row_number() OVER (PARTITION BY key, file ORDER BY line) - 1 AS nth
        FROM impressions WHERE key IN (SELECT key FROM impressions GROUP BY key HAVING count(*) > 1);
    DELETE FROM impressions WHERE rowid IN (
        SELECT place FROM equal QUALIFY row_number() OVER (PARTITION BY key, nth ORDER BY place) > 1);
    UPDATE impressions SET key = md5_number_upper(concat(equal.key, '+', nth))
        FROM equal WHERE impressions.rowid = place AND nth > 0;
    DROP TABLE equal;
"""


class StagedArticle(NamedTuple):
    publisher: str
    line: int
    id: str
    at: int | None
    published_at: int | None
    update: bytes

    @classmethod
    def of(cls, publisher: str, line: int, update: ArticleUpdate, at: int | None) -> Self:
        published_at = parse_time(update.published_at) if update.published_at else None
        return cls(publisher, line, update.id, at, published_at, msgspec.json.encode(update))


class Staging:
    def __init__(self, folder: Path) -> None:
        config: dict[str, str | bool | int | float | list[str]] = {
            "temp_directory": str(folder),
            "memory_limit": f"{_MEMORY}B",
            "threads": 2,
            "autoinstall_known_extensions": False,
        }
        self._updates = (folder / "updates").open("w+b")  # DuckDB cannot sort long texts within its memory limit
        self.database = duckdb.connect(config=config)
        self.database.execute("SET enable_progress_bar = false")
        self._insert("CREATE TABLE impressions AS", IMPRESSIONS.empty_table(), 0, "import")
        self._insert("CREATE TABLE articles AS", _ARTICLES.empty_table(), 0, "import")

    def add_impressions(self, rows: pa.Table, file: int, source: Source) -> None:
        self._insert("INSERT INTO impressions", rows, file, source)

    def add_articles(self, articles: Iterable[StagedArticle], file: int, source: Source) -> None:
        rows = [(*article[:-1], self._updates.tell(), self._updates.write(article.update)) for article in articles]
        self._updates.flush()
        if columns := list(zip(*rows, strict=True)):
            self._insert("INSERT INTO articles", pa.table(columns, schema=_ARTICLES), file, source)

    def update_at(self, start: int, size: int) -> ArticleUpdate:
        return msgspec.json.decode(os.pread(self._updates.fileno(), size, start), type=ArticleUpdate)

    def close(self) -> None:
        self.database.close()
        self._updates.close()

    def finish(self) -> int:
        """Drops the impressions that were in more than one file, and returns how many they were."""
        [(before, width)] = self.database.execute(_SIZE).fetchall()
        self.database.execute(f"SET memory_limit = '{_MEMORY + _ROWS_IN_MEMORY * round(width or 0)}B'")
        self.database.execute(_DROP_REPEATS)
        return int(before) - len(self.database.table("impressions"))

    def _insert(self, statement: str, rows: pa.Table, file: int, source: Source) -> None:
        columns = f"* EXCLUDE (id), {_KEY} AS key" if "article" in rows.column_names else "*"
        self.database.register("chunk", rows)
        self.database.execute(f"{statement} SELECT {columns}, {file} AS file, '{source}' AS source FROM chunk")
        self.database.unregister("chunk")
