"""What the append script does beside logging: all that must hold from the very next request on."""

from collections.abc import Sequence
from typing import Any

from xxhash import xxh3_128_digest

from scarec.records import ArticleChange, Document, Engagement, Impression, ServedList
from scarec.signals.history import READ, REMEMBERED_READS, REMEMBERED_SIGHTINGS, article_keys, pack_read
from scarec.signals.reads import LOOKBACK
from scarec.storage.entries import Merge

_TRAILS: dict[type, tuple[str | int, ...]] = {
    Impression: ("history:", READ.itemsize, REMEMBERED_READS, LOOKBACK),
    Engagement: ("seen:", 8, REMEMBERED_SIGHTINGS, 0),
    Merge: (READ.itemsize, REMEMBERED_READS, REMEMBERED_SIGHTINGS),
}


class Effects:
    def __init__(self, events: Sequence[Any]) -> None:
        self.newest = 0  # the latest impression's time
        self.trail = _TRAILS.get(type(events[0]), ())  # the layout of what is kept of a reader
        self.marks: list[str | int] = []  # for each event: its reader, and the lengths of its two parts of `binary`
        self.binary: list[bytes] = []  # retry ids and additions to trails: Redis's MessagePack knows no bytes
        self.hidden: list[str] = []
        self.document: list[str] = []  # its name and, unless it is deleted, its body
        self.merged: list[str] = []  # for each merge: the reader, and whom they become
        if isinstance(events[0], Impression):
            self._mark_reads(events)
            return
        for event in () if isinstance(events[0], ServedList) else events:
            if isinstance(event, Engagement):
                retry_id = xxh3_128_digest(event.id.encode(), seed=1) if event.id else b""
                self._mark(event.user, retry_id, article_keys(event.seen).tobytes())
            elif isinstance(event, ArticleChange) and event.hides:
                self.hidden.append(event.update.id)
            elif isinstance(event, Document):
                assert len(events) == 1
                self.document = [f"{event.kind}/{event.id}"] + ([] if event.body is None else [event.body])
            elif isinstance(event, Merge) and event.user != event.into:
                self.merged += event.user, event.into

    def _mark_reads(self, impressions: Sequence[Impression]) -> None:
        self.newest = max([read.at or 0 for read in impressions])
        for read in impressions:
            # An import finds its repeats in the archive, which remembers for longer.
            retry_id = xxh3_128_digest(read.id.encode()) if read.id and read.source != "import" else b""
            self._mark(read.user, retry_id, pack_read(read) if read.user else b"")

    def _mark(self, user: str | None, retry_id: bytes, addition: bytes) -> None:
        self.marks += user if user and addition else "", len(retry_id), len(addition)
        self.binary += retry_id, addition
