"""Reads of pages that are no known article, kept for a while in case the article comes."""

import secrets
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from scarec.records import Impression
from scarec.storage.log.entries import Merge
from scarec.storage.redis import keys
from scarec.storage.redis.scripts import Script
from scarec.storage.store import Store
from scarec.times import wall_clock

BATCH = 500  # so that no step keeps Redis for long

_SCRIPT = Script("waiting_reads")
_decode = msgspec.msgpack.Decoder(Impression).decode


class WaitingRead(NamedTuple):
    id: str
    sender: str | None  # differs from `read.user` after a merge
    read: Impression  # its `article` and `previous` name pages


class WaitingReads:
    def __init__(self, store: Store, publisher: str) -> None:
        self._client, self._publisher, self._pages = store.client, publisher, keys.WAITING_PAGES.of(publisher)

    def hold(self, read: Impression, most: int) -> None:
        """`read.article` names the page. Beyond `most` reads, the oldest gives way."""
        packed = msgspec.msgpack.encode(msgspec.structs.replace(read, user=None))
        id = _sortable(wall_clock()) + secrets.token_hex(8)
        self._run("hold", packed, id=id, page=read.article, user=read.user or "", most=most)

    def expire(self, age: int, settled: int = 0) -> None:
        """Also drops what a clock that has since gone back dated far ahead."""
        earliest, latest = sorted((now := wall_clock(), settled or now))
        while (
            self._run("expire", limit=BATCH, before=_sortable(earliest - age), after=_sortable(latest + age)) >= BATCH
        ):
            pass

    def pages(self) -> list[str]:
        return [page.decode() for page in self._client.hkeys(self._pages)]

    def on_page(self, page: str) -> list[WaitingRead]:
        """The oldest batch. They stay until they are settled."""
        return [_waiting(*row) for row in self._run("on page", page=page, limit=BATCH)]

    def settle(self, reads: Sequence[WaitingRead]) -> None:
        """Lets go of reads that are in the log, but not of one whose reader has been merged since it was fetched."""
        self._run("settle", owners={each.id: each.read.user or "" for each in reads})

    def merge(self, merges: Iterable[Merge]) -> None:
        """Call this before the merges are logged, so that a read which is released meanwhile is covered by either."""
        self._in_batches("merge", "merges", [(merge.user, merge.into) for merge in merges])

    def of(self, user: str) -> list[Impression]:
        """What this reader sent, or got by a merge. `article` and `previous` name pages."""
        return [_waiting(*row).read for row in self._run("of user", user=user)]

    def forget(self, users: Iterable[str]) -> None:
        """Drops what these readers sent, or got by a merge."""
        self._in_batches("forget", "users", list(users))

    def _in_batches(self, operation: str, argument: str, values: Sequence[object]) -> None:
        for start in range(0, len(values), BATCH):
            self._run(operation, **{argument: values[start : start + BATCH]})

    def _run(self, operation: str, *blobs: bytes, **arguments: Any) -> Any:
        return _SCRIPT(self._client, self._publisher, *blobs, operation=operation, **arguments)


def _sortable(time: int) -> str:
    return f"{max(time, 0):012x}"


def _waiting(id: bytes, page: bytes, sender: bytes, owner: bytes, read: bytes) -> WaitingRead:
    owned = msgspec.structs.replace(_decode(read), user=owner.decode() or None)
    return WaitingRead(id.decode(), sender.decode() or None, owned)
