"""One table of the embedded archive: Parquet files that never change, and a manifest that lists them.

Replacing the manifest is the only commit, so a crash leaves at worst an unlisted file, which the next rewrite removes.
"""

import fcntl
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scarec.files import write_whole
from scarec.storage.archive.parquet import read_parquet, write_parquet

FAN_IN = 8  # so many parts of one level become one part of the next
SEALED_BYTES = 16 * 2**20  # a part this large is merged no further


class Span(msgspec.Struct, frozen=True, array_like=True):
    low: int
    high: int

    def meets(self, since: int | None, until: int | None) -> bool:
        return (since is None or self.high >= since) and (until is None or self.low < until)


class Part(msgspec.Struct, frozen=True):
    name: str
    level: int
    size: int
    position: Span
    arrived: Span
    at: Span


Choice = Callable[[Part], bool]


class Parts:
    def __init__(self, folder: Path, schema: pa.Schema) -> None:
        self._folder, self._schema = folder, schema
        self._manifest = folder / "manifest.json"

    def listed(self) -> list[Part]:
        try:
            return msgspec.json.decode(self._manifest.read_bytes(), type=list[Part])
        except FileNotFoundError:
            return []

    def read(
        self, chosen: Choice, columns: Sequence[str] | None, where: pc.Expression, rare: bool = False
    ) -> Iterator[pa.RecordBatch]:
        """Reads the table as it was at the start: an open file outlives its removal, so a reader holds up no one."""
        if not self._manifest.exists():
            return
        with ExitStack() as stack:
            with self._lock("commit", fcntl.LOCK_SH):
                files = [stack.enter_context(self._open(part)) for part in self.listed() if chosen(part)]
            for file in files:
                yield from read_parquet(file, self._schema, columns, where, rare)

    def add(self, rows: pa.Table) -> None:
        with self._lock("commit"):
            parts = self.listed()
            if added := self._write(self._unseen(rows, parts).to_batches(), level=0):
                self._commit(parts + added)

    def compact(self) -> None:
        """Merges small parts, unless another process is rewriting the table."""
        with suppress(BlockingIOError), self._lock("rewrite", fcntl.LOCK_EX | fcntl.LOCK_NB):
            while crowd := self._crowded():
                self._replace(crowd, self._write(self._rows_of(crowd), crowd[0].level + 1))

    def remove(self, chosen: Choice, where: pc.Expression) -> None:
        """Rewrites those of the chosen parts that hold a matching row."""
        if not self._folder.exists():
            return
        with self._lock("rewrite"):
            for part in filter(chosen, self.listed()):
                if any(map(len, self._rows_of([part], ["index"], where))):
                    kept = self._rows_of([part], where=~where)
                    self._replace([part], self._write(kept, part.level))
            self._replace([], [])  # what a crash left behind may hold such rows too

    def _unseen(self, rows: pa.Table, parts: list[Part]) -> pa.Table:
        low, high = (bound.as_py() for bound in pc.min_max(rows["position"]).values())
        near = [part for part in parts if part.position.meets(low, high + 1)]
        within = (pc.field("position") >= low) & (pc.field("position") <= high)
        if not (stored := list(self._rows_of(near, ["position", "index"], within))):
            return rows
        offered = rows.select(["position", "index"]).append_column("row", pa.arange(0, len(rows)))
        unseen = offered.join(pa.Table.from_batches(stored), ["position", "index"], join_type="left anti")
        return rows.take(unseen["row"].sort())

    def _crowded(self) -> list[Part]:
        levels = defaultdict(list)
        for part in self.listed():
            if part.size < SEALED_BYTES:
                levels[part.level].append(part)
        return next((parts[:FAN_IN] for parts in levels.values() if len(parts) >= FAN_IN), [])

    def _open(self, part: Part) -> pa.NativeFile:
        return pa.OSFile(str(self._folder / part.name))

    def _rows_of(
        self, parts: list[Part], columns: Sequence[str] | None = None, where: pc.Expression | None = None
    ) -> Iterator[pa.RecordBatch]:
        for part in parts:
            with self._open(part) as file:
                yield from read_parquet(file, self._schema, columns, where)

    def _write(self, batches: Iterable[pa.RecordBatch], level: int) -> list[Part]:
        """One new part, or none if there is no row."""
        path = self._folder / f"{uuid.uuid4().hex}.parquet"
        with ExitStack() as undo:
            undo.callback(path.unlink, missing_ok=True)  # retries on a full disk must not fill it further
            write_parquet(path, self._schema, batches)
            footer = pq.read_metadata(path)
            if not footer.num_rows:
                return []
            undo.pop_all()
        spans = (self._span(footer, column) for column in ("position", "arrived", "at"))
        return [Part(path.name, level, path.stat().st_size, *spans)]

    def _span(self, footer: pq.FileMetaData, name: str) -> Span:
        column = self._schema.get_field_index(name)
        groups = [footer.row_group(number).column(column).statistics for number in range(footer.num_row_groups)]
        return Span(min(group.min for group in groups), max(group.max for group in groups))

    def _replace(self, old: list[Part], new: list[Part]) -> None:
        """Needs the rewrite lock: with both locks held, no one is writing an unlisted file."""
        with self._lock("commit"):
            parts = [part for part in self.listed() if part not in old] + new
            if old:
                self._commit(parts)
            for path in set(self._folder.glob("*.parquet")) - {self._folder / part.name for part in parts}:
                path.unlink()

    def _commit(self, parts: list[Part]) -> None:
        write_whole(self._manifest, msgspec.json.encode(sorted(parts, key=lambda part: part.position.low)))

    @contextmanager
    def _lock(self, name: str, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / f"{name}.lock").open("a") as file:
            fcntl.flock(file, mode)
            yield
