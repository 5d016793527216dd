"""A publisher's log in Redis. Every acknowledged write is in it, and everything else is derived from it."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

from scarec.records import DEFAULT_PUBLISHER, ArticleChange, Document, Event, HourlyCounts, ServedList
from scarec.settings import Settings
from scarec.storage.documents import read_documents
from scarec.storage.log.append_call import AppendCall
from scarec.storage.log.aside import Aside
from scarec.storage.log.entries import (
    KINDS,
    LAST_SEQUENCE,
    Entry,
    Erasure,
    Merge,
    Personal,
    arrival,
    to_position,
    to_stream_id,
)
from scarec.storage.log.head import Head, read_heads
from scarec.storage.readers.histories import RETRY_MEMORY
from scarec.storage.readers.tombstones import Tombstones
from scarec.storage.redis.connection import PUBLISHERS, Redis, key
from scarec.storage.redis.pulse import BEAT, Follower, pulse
from scarec.storage.redis.scripts import Script
from scarec.storage.removals.journal import Journal, Removal
from scarec.times import HOUR, steady_clock, wall_clock

WAKE_STREAM, WAKE_ARCHIVER = "scarec:wake:stream", "scarec:wake:archiver"
LOST = "scarec:lost"  # publishers of whom only the archive knows
MERGES_AT_ONCE = 50  # each can rewrite a whole history, while Redis serves nobody else

Loggable = Event | HourlyCounts | Merge

_APPEND, _ADVANCE = Script("append"), Script("advance")
_FOLLOWERS = {"stream": (WAKE_STREAM, "The stream process"), "archiver": (WAKE_ARCHIVER, "The archive")}
_encode = msgspec.msgpack.Encoder().encode


class LogFull(Exception):
    """A follower is too far behind, or the publisher is being rebuilt or deleted. Nothing was stored."""


class Lagging(Exception):
    """A follower of the log did not catch up in time."""


class NoSuchPublisher(Exception):
    def __init__(self, publisher: str) -> None:
        super().__init__(f"There is no publisher {publisher}")


class Receipt(NamedTuple):
    position: int
    repeats: int  # retries and erased readers' events, which were dropped


class Log:
    def __init__(self, client: Redis, settings: Settings, *, impatient: bool = False) -> None:
        """An `impatient` one does not wait for a follower of which no process is alive."""
        self.client, self._settings, self._impatient = client, settings, impatient
        self.journal = Journal(settings.data_dir)
        self.settled = 0  # nothing arrives earlier than this, however far the wall clock has jumped back
        self._registered: set[str] = set()
        self._with_erasures: set[str] = set()  # only their events pay for hashing
        self._tombstones: dict[str, Tombstones] = {}

    def append(self, publisher: str, events: Sequence[Loggable], *, arrived: int | None = None) -> Receipt:
        """Logs events of one kind, or one document, in one atomic step. Late events of erased readers are dropped.

        Events that are restored from the archive come with the time at which they first `arrived`.
        Merges take a step for every few. Served lists can be sent again, and count once.
        """
        if len(events) <= MERGES_AT_ONCE or not isinstance(events[0], Merge):
            return self._append_spared(publisher, events, arrived)
        starts = range(0, len(events), MERGES_AT_ONCE)  # once the first part is in, a full log takes the rest
        receipts = [self._append_spared(publisher, events[n : n + MERGES_AT_ONCE], None, n > 0) for n in starts]
        return Receipt(receipts[-1].position, sum(receipt.repeats for receipt in receipts))

    def _append_spared(
        self, publisher: str, events: Sequence[Loggable], arrived: int | None, urgent: bool = False
    ) -> Receipt:
        kept: Any = events
        once = events[0].id if isinstance(events[0], ServedList) else None
        while True:
            effects = AppendCall(publisher, kept, verdicts=arrived is None)
            effects.urgent |= urgent
            if once:
                effects.arguments.update(once=once, once_until=wall_clock() - RETRY_MEMORY + HOUR)
            if receipt := self._append(publisher, kept, effects, arrived):
                return (
                    receipt if kept is events else receipt._replace(repeats=receipt.repeats + len(events) - len(kept))
                )
            self._with_erasures.add(publisher)
            if not (kept := self.tombstones(publisher).spared(kept)):
                return Receipt(self.head(publisher).logged, len(events))

    def erase(self, publisher: str, users: Sequence[str]) -> None:
        """Forgets these readers at once. The job `erasure` takes them out of the archive, the models and the disk."""
        erasures = [Erasure(self.tombstones(publisher).hash(user)) for user in users]
        effects = AppendCall(publisher, erasures)
        effects.touch(users)
        effects.arguments["tickets"] = [part for e, u in zip(erasures, users, strict=True) for part in (e.hash, u)]
        self._append(publisher, erasures, effects)
        self.client.publish(WAKE_ARCHIVER, publisher)

    def append_again(self, publisher: str, removal: Removal, forgetting: Sequence[str] = ()) -> None:
        """Logs a removal that belongs at an earlier position, unless it or a later decision is known."""
        event: ArticleChange | Document | Erasure = Document("key", removal.id, None)
        if removal.subject == "article":
            event = ArticleChange.verdict(removal.id, takedown=not removal.undone)
        elif removal.subject == "reader":
            event = Erasure(removal.id, removal.at, removal.position)
        effects = AppendCall(publisher, [event])
        effects.touch(forgetting)
        effects.arguments.update(original=to_stream_id(removal.position), original_at=removal.at)
        self._append(publisher, [event], effects)

    def tombstones(self, publisher: str) -> Tombstones:
        if publisher not in self._tombstones:
            self._tombstones[publisher] = Tombstones(self.client, self._settings, publisher)
        return self._tombstones[publisher]

    def _append(
        self, publisher: str, events: Sequence[Any], effects: AppendCall, arrived: int | None = None
    ) -> Receipt | None:
        """None if an erasure may cover one of the events."""
        kind, wall, arguments = type(events[0]), arrived or wall_clock(), effects.arguments
        guards: list[str | int] | bool = []
        if arrived is None and issubclass(kind, Personal):
            guards = publisher in self._with_erasures and self.tombstones(publisher).guards(events)

        # Served lists never crowd out writes.
        max_bytes = 0 if effects.urgent else self._settings.max_log_bytes // (2 if kind is ServedList else 1)
        # Asking for a list makes no publisher, and neither does a removal under a mistyped name.
        is_new_removal = bool(effects.removals) and "original" not in arguments
        creates = kind is not ServedList and (not is_new_removal or self.exists(publisher))
        if creates and publisher not in self._registered:
            self.client.sadd(PUBLISHERS, publisher)
            self._registered.add(publisher)
        answer = _APPEND(
            self.client,
            publisher,
            _encode(events),
            effects.binary,
            extra=effects.trails,
            kind=KINDS[kind],
            wall=wall,
            arrived=(stamp := arrived or max(wall, self.settled)),
            steady=steady_clock(),
            last_sequence=LAST_SEQUENCE,
            events_clock=self._settings.clock == "events",
            restored=arrived is not None,
            creates=creates,
            max_bytes=max_bytes,
            guards=guards,
            **arguments,
        )
        if not isinstance(answer, list):
            return self._refused(publisher, answer, len(events))
        position, repeats, is_first = to_position(answer[0]), *answer[1:]
        if is_first:  # Redis may have been emptied since this process registered the publisher
            self.client.sadd(PUBLISHERS, publisher)
        if is_new_removal:
            self.journal.record(publisher, [Removal(s, id, position, stamp, u) for s, id, u in effects.removals])
        return Receipt(position, repeats)

    def _refused(self, publisher: str, cause: bytes, events: int) -> Receipt | None:
        match cause:
            case b"full":
                raise LogFull(f"The log of {publisher} is full: the stream process or the archive is behind")
            case b"rebuilding":
                raise LogFull(f"{publisher} is being rebuilt. If `scarec rebuild` was interrupted, run it again.")
            case b"deleting":
                raise LogFull(f"{publisher} is being deleted")
            case b"unknown":
                raise NoSuchPublisher(publisher)
            case b"known":
                return Receipt(0, events)
        return None

    def exists(self, publisher: str) -> bool:
        return publisher == DEFAULT_PUBLISHER or any(self.client.sismember(s, publisher) for s in (PUBLISHERS, LOST))

    def publishers(self) -> list[str]:
        return sorted(name.decode() for name in self.client.smembers(PUBLISHERS))

    def heads(self, publishers: Sequence[str]) -> dict[str, Head]:
        return read_heads(self.client, publishers)

    def head(self, publisher: str) -> Head:
        return self.heads([publisher])[publisher]

    def now(self, publisher: str) -> int:
        """The publisher's clock."""
        return self._settings.now(self.head(publisher).clock if self._settings.clock == "events" else 0)

    def documents(self, publisher: str) -> dict[str, dict[str, bytes]]:
        """The JSON of the current documents, by kind and id."""
        return read_documents(self.client, publisher).readable

    def read(self, publisher: str, after: int, max_bytes: int = 2**21, skip: type | None = None) -> list[Entry]:
        """The next entries, about `max_bytes` of them. Events of the kind `skip` are left undecoded."""
        entries: list[Entry] = []
        total, count = 0, 4
        while total < max_bytes:
            page = self.client.xrange(key(publisher, "log"), f"({to_stream_id(after)}", "+", count)
            entries += [Entry.decode(stream_id, fields, skip) for stream_id, fields in page]
            if len(page) < count:
                break
            size = sum(len(fields[b"e"]) for _, fields in page)
            # An entry holds one event or thousands, so pages grow only while they stay small.
            total, after, count = total + size, entries[-1].position, min(count * 8, 2048) if size < 2**18 else 4
        for entry in entries:
            if entry.flaw:
                Aside(self.client, publisher).add(entry, entry.flaw)
        return entries

    def waiting_time(self, publisher: str, after: int) -> int:
        """For how long the first entry after this position has been in the log."""
        page = self.client.xrange(key(publisher, "log"), f"({to_stream_id(after)}", "+", 1)
        return max(0, wall_clock() - arrival(*page[0])) if page else 0

    def mark_archived(self, publisher: str, entry: Entry) -> None:
        _ADVANCE(self.client, publisher, position=to_stream_id(entry.position), offset=entry.offset)

    def trim(self, publisher: str) -> None:
        _ADVANCE(self.client, publisher, offset=0)

    def drain(self, publisher: str, timeout: float) -> None:
        """Returns once all that was logged so far has left the log."""
        self.wait_until_archived([publisher], timeout)
        self.wait_until_folded([publisher], timeout)
        self.trim(publisher)

    def wait_until_folded(self, publishers: Sequence[str], timeout: float) -> None:
        self._wait(publishers, "stream", lambda head: head.folded, timeout)

    def wait_until_archived(self, publishers: Sequence[str], timeout: float) -> None:
        self._wait(publishers, "archiver", lambda head: head.archived, timeout)

    def sync(self, publishers: Sequence[str], timeout: float) -> None:
        """Returns once all that was logged so far will show in every worker's next answer."""
        self._wait(publishers, "stream", lambda head: 0 if head.is_outdated(wall_clock()) else head.folded, timeout)
        pipeline = self.client.pipeline(transaction=False)
        for publisher in publishers:
            pipeline.set(key(publisher, "synced"), time.time_ns())
        pipeline.execute()

    def _wait(self, names: Sequence[str], follower: Follower, mark: Callable[[Head], int], timeout: float) -> None:
        goals = {name: head.logged for name, head in self.heads(names).items() if mark(head) < head.logged}
        (wake, who), started = _FOLLOWERS[follower], time.monotonic()
        if goals:
            self.client.publish(wake, " ".join(goals))
        while goals:
            if (waited := time.monotonic() - started) > timeout:
                raise Lagging(f"{who} has not caught up within {timeout:g} s")
            if self._impatient and waited > BEAT and pulse(self.client, follower) is None:
                raise Lagging(f"{who} is behind, and no `{follower}` process is running")
            time.sleep(min(0.0003 + waited / 10, 0.05))
            heads = self.heads(list(goals))
            goals = {name: goal for name, goal in goals.items() if mark(heads[name]) < min(goal, heads[name].logged)}
