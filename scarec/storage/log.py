"""A publisher's log in Redis. Every acknowledged write is in it, and everything else is derived from it."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

from scarec.records import Document, Event, HourlyCounts, ServedList
from scarec.settings import Settings
from scarec.storage.connection import Redis, key
from scarec.storage.effects import Effects
from scarec.storage.entries import KINDS, Entry, Erasure, Merge, Personal, arrival, to_position, to_stream_id
from scarec.storage.scripts import Script
from scarec.storage.tombstones import Tombstones
from scarec.times import DAY, millis, wall_clock

PUBLISHERS = "scarec:publishers"
WAKE_STREAM, WAKE_ARCHIVER = "scarec:wake:stream", "scarec:wake:archiver"
RETRY_MEMORY, MAX_RETRY_IDS = DAY, 2_000_000

Loggable = Event | HourlyCounts | Merge

_APPEND, _ADVANCE, _SWEEP = Script("append"), Script("advance"), Script("sweep")
_encode = msgspec.msgpack.Encoder().encode


class LogFull(Exception):
    """The stream process or the archive is too far behind, or a rebuild is under way. Nothing was stored."""


class Lagging(Exception):
    """A follower of the log did not catch up in time."""


class Receipt(NamedTuple):
    position: int
    repeats: int  # retries and erased readers' events, which were dropped


class Head(NamedTuple):
    logged: int  # positions
    folded: int
    archived: int
    clock: int  # the newest impression's time, or 0
    impressions: int  # logged in all
    logged_bytes: int
    trimmed_bytes: int
    archived_bytes: int = 0

    @property
    def backlog(self) -> int:
        return self.logged_bytes - self.trimmed_bytes


class Log:
    def __init__(self, client: Redis, settings: Settings) -> None:
        self.client, self._settings = client, settings
        self._registered: set[str] = set()
        self._with_erasures: set[str] = set()  # only their events pay for hashing
        self._tombstones: dict[str, Tombstones] = {}

    def append(self, publisher: str, events: Sequence[Loggable], *, arrived: int | None = None) -> Receipt:
        """Logs events of one kind, or one document, in one atomic step. Late events of erased readers are dropped.

        Events that are restored from the archive come with the time at which they first `arrived`.
        """
        kept: Any = events
        while (receipt := self._append(publisher, kept, arrived)) is None:
            self._with_erasures.add(publisher)
            if not (kept := self.tombstones(publisher).spared(kept)):
                return Receipt(self.head(publisher).logged, len(events))
        return receipt if kept is events else Receipt(receipt.position, receipt.repeats + len(events) - len(kept))

    def erase(self, publisher: str, users: Sequence[str]) -> None:
        """Forgets these readers at once. The job `erasure` takes them out of the archive, the models and the disk."""
        erasures = [Erasure(self.tombstones(publisher).hash(user)) for user in users]
        self._append(
            publisher, erasures, None, [part for e, u in zip(erasures, users, strict=True) for part in (u, e.hash)]
        )
        self.client.publish(WAKE_ARCHIVER, publisher)  # so that not even the loss of Redis can undo it

    def tombstones(self, publisher: str) -> Tombstones:
        if publisher not in self._tombstones:
            self._tombstones[publisher] = Tombstones(self.client, self._settings, publisher)
        return self._tombstones[publisher]

    def _append(
        self, publisher: str, events: Sequence[Any], arrived: int | None, erased: Sequence[str] = ()
    ) -> Receipt | None:
        """None if an erasure may cover one of the events."""
        kind, effects = type(events[0]), Effects(events)
        guards: list[str | int] | bool = []
        if arrived is None and issubclass(kind, Personal):
            guards = publisher in self._with_erasures and self.tombstones(publisher).guards(events)

        # A full log still takes takedowns, erasures and documents, and served lists never crowd out writes.
        urgent = kind in (Document, HourlyCounts, Erasure) or len(effects.hidden) == len(events)
        max_bytes = 0 if urgent else self._settings.max_log_bytes // (2 if kind is ServedList else 1)
        clock = arrived or wall_clock(), effects.newest, self._settings.clock == "events"
        options = *clock, arrived is not None, max_bytes, guards, effects.trail, effects.marks
        changes = effects.hidden, effects.document, effects.merged, erased
        if publisher not in self._registered:
            self.client.sadd(PUBLISHERS, publisher)
            self._registered.add(publisher)
        arguments = KINDS[kind], _encode(events), _encode(options + changes), b"".join(effects.binary)
        match _APPEND(self.client, publisher, *arguments):
            case [stream_id, repeats, is_first]:
                if is_first:  # Redis may have been emptied since this process registered the publisher
                    self.client.sadd(PUBLISHERS, publisher)
                return Receipt(to_position(stream_id), repeats)
            case b"full":
                raise LogFull(f"The log of {publisher} is full: the stream process or the archive is behind")
            case b"rebuilding":
                raise LogFull(f"{publisher} is being rebuilt. If `scarec rebuild` was interrupted, run it again.")
        return None

    def publishers(self) -> list[str]:
        return sorted(name.decode() for name in self.client.smembers(PUBLISHERS))

    def heads(self, publishers: Sequence[str]) -> dict[str, Head]:
        pipeline = self.client.pipeline(transaction=False)
        for publisher in publishers:
            pipeline.hmget(key(publisher, "head"), Head._fields)
        return {
            publisher: Head(*map(to_position, row[:3]), *(int(number or 0) for number in row[3:]))
            for publisher, row in zip(publishers, pipeline.execute(), strict=True)
        }

    def head(self, publisher: str) -> Head:
        return self.heads([publisher])[publisher]

    def now(self, publisher: str) -> int:
        """The publisher's clock."""
        return self._settings.now(self.head(publisher).clock if self._settings.clock == "events" else 0)

    def documents(self, publisher: str) -> dict[str, dict[str, bytes]]:
        """The JSON of the current documents, by kind and id."""
        documents: dict[str, dict[str, bytes]] = {}
        for name, body in sorted(self.client.hgetall(key(publisher, "documents")).items()):
            kind, _, id = name.decode().partition("/")
            documents.setdefault(kind, {})[id] = body
        return documents

    def read(self, publisher: str, after: int, max_bytes: int = 2**21, skip: type | None = None) -> list[Entry]:
        """The next entries, about `max_bytes` of them. Events of the kind `skip` are left undecoded."""
        entries: list[Entry] = []
        total, count = 0, 4
        while total < max_bytes:
            page = self.client.xrange(key(publisher, "log"), f"({to_stream_id(after)}", "+", count)
            entries += [Entry.decode(stream_id, fields[b"e"], skip) for stream_id, fields in page]
            if len(page) < count:
                break
            size = sum(len(fields[b"e"]) for _, fields in page)
            # An entry holds one event or thousands, so pages grow only while they stay small.
            total, after, count = total + size, entries[-1].position, min(count * 8, 2048) if size < 2**18 else 4
        return entries

    def waiting_time(self, publisher: str, after: int) -> int:
        """For how long the first entry after this position has been in the log."""
        page = self.client.xrange(key(publisher, "log"), f"({to_stream_id(after)}", "+", 1)
        return max(0, wall_clock() - arrival(to_position(page[0][0]))) if page else 0

    def mark_archived(self, publisher: str, entry: Entry) -> None:
        _ADVANCE(self.client, publisher, to_stream_id(entry.position), entry.offset)

    def trim(self, publisher: str) -> None:
        _ADVANCE(self.client, publisher, "", 0)

    def sweep(self, publisher: str, now: int) -> bool:
        """Forgets a batch of idle readers and old retry ids. Returns whether more are due."""
        readers = now - millis(self._settings.reader_retention), self._settings.max_readers
        return bool(_SWEEP(self.client, publisher, *readers, now - RETRY_MEMORY, MAX_RETRY_IDS))

    def forget_readers(self, publisher: str) -> None:
        """Forgets all readers and retry ids."""
        while _SWEEP(self.client, publisher, 0, 0, 0, 0):
            pass

    def drain(self, publisher: str, timeout: float) -> None:
        """Returns once all that was logged so far has left the log."""
        self.wait_until_archived([publisher], timeout)
        self.wait_until_folded([publisher], timeout)
        self.trim(publisher)

    def wait_until_folded(self, publishers: Sequence[str], timeout: float) -> None:
        self._wait(publishers, WAKE_STREAM, lambda head: head.folded, timeout, "The stream process")

    def wait_until_archived(self, publishers: Sequence[str], timeout: float) -> None:
        self._wait(publishers, WAKE_ARCHIVER, lambda head: head.archived, timeout, "The archive")

    def sync(self, publishers: Sequence[str], timeout: float) -> None:
        """Returns once all that was logged so far will show in every worker's next answer."""
        self.wait_until_folded(publishers, timeout)
        pipeline = self.client.pipeline(transaction=False)
        for publisher in publishers:
            pipeline.set(key(publisher, "synced"), time.time_ns())
        pipeline.execute()

    def _wait(self, names: Sequence[str], wake: str, mark: Callable[[Head], int], timeout: float, who: str) -> None:
        goals = {name: head.logged for name, head in self.heads(names).items() if mark(head) < head.logged}
        started = time.monotonic()
        if goals:
            self.client.publish(wake, " ".join(goals))
        while goals:
            if (waited := time.monotonic() - started) > timeout:
                raise Lagging(f"{who} has not caught up within {timeout:g} s")
            time.sleep(min(0.0003 + waited / 10, 0.05))
            goals = {name: goals[name] for name, head in self.heads(list(goals)).items() if mark(head) < goals[name]}
