"""Writing and reading Parquet files in bounded memory."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

ROW_GROUP_BYTES = 16 * 2**20


def regrouped(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.Table]:
    """The same rows, in tables of about `size` bytes."""
    pieces: list[pa.RecordBatch] = []
    size_so_far = 0
    for batch in batches:
        step = max(1, len(batch) * size // max(1, batch.nbytes))
        for start in range(0, len(batch), step):
            piece = batch.slice(start, step)
            if pieces and size_so_far + piece.nbytes > size:
                yield pa.Table.from_batches(pieces)
                pieces, size_so_far = [], 0
            pieces.append(piece)
            size_so_far += piece.nbytes
    if pieces:
        yield pa.Table.from_batches(pieces)


def write_parquet(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    """Returns once the file's content is on the disk."""
    ranged = [name for name in ("position", "arrived", "at") if name in schema.names]
    with path.open("wb") as file:
        with pq.ParquetWriter(file, schema, compression="zstd", write_statistics=ranged) as writer:
            for group in regrouped(batches, ROW_GROUP_BYTES):
                writer.write_table(group)
        file.flush()
        os.fsync(file.fileno())


def read_parquet(
    file: pa.NativeFile,
    schema: pa.Schema,
    columns: Sequence[str] | None = None,
    where: pc.Expression | None = None,
    rare: bool = False,
) -> Iterator[pa.RecordBatch]:
    """Reads one row group at a time, and skips those whose statistics rule them out.

    A column that the file lacks is null. If matches are `rare`, it pays to look at the filter's columns first.
    """
    names = None if columns is None else list(columns)
    for group in ds.ParquetFileFormat().make_fragment(file).split_by_row_group(where):
        if not rare or group.count_rows(filter=where, use_threads=False):
            yield from filter(len, group.to_table(schema, columns=names, filter=where, use_threads=False).to_batches())
