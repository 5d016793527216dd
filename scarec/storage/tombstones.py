"""What is kept of erased readers: a keyed hash of the id, and where in the log the erasure stands."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from hashlib import blake2b

from scarec.records import Impression
from scarec.settings import Settings
from scarec.storage.connection import Redis, key
from scarec.storage.entries import Personal, arrival, to_position, to_stream_id
from scarec.times import HOUR, wall_clock

# Lists wait in workers' buffers, and open pages go on reporting. Neither is a sign that the reader has come back.
ECHO = HOUR

_PAGE = 10_000


def _began(event: Personal) -> int | None:
    if isinstance(event, Impression):
        return event.at  # with no time of its own, a read is new
    return (wall_clock() if event.at is None else event.at) - ECHO


class Tombstones:
    def __init__(self, client: Redis, settings: Settings, publisher: str) -> None:
        self._client, self._settings, self._publisher = client, settings, publisher
        self._erased, self._pending = key(publisher, "erased"), key(publisher, "erasing")

    @cached_property
    def _keyed(self) -> blake2b:
        secret = blake2b(self._settings.signing_secret(), person=b"erasures").digest()
        return blake2b(f"{self._publisher} ".encode(), key=secret, digest_size=16)

    def hash(self, user: str) -> str:
        state = self._keyed.copy()
        state.update(user.encode())
        return state.hexdigest()

    def positions(self, users: Iterable[str]) -> dict[str, int]:
        """The latest erasure of each of these readers who has one."""
        asked = list(users) if self._client.exists(self._erased) else []
        found: dict[str, int] = {}
        for start in range(0, len(asked), _PAGE):
            page = asked[start : start + _PAGE]
            stored = self._client.hmget(self._erased, [self.hash(user) for user in page])
            found |= {user: to_position(id) for user, id in zip(page, stored, strict=True) if id}
        return found

    def guards(self, events: Iterable[Personal]) -> list[str | int]:
        """For the append script: each reader's hash, then the earliest time at which an erasure covers an event."""
        earliest: dict[str, int] = {}
        for event in events:
            if event.user and (began := _began(event)) is not None:
                earliest[event.user] = min(began, earliest.get(event.user, began))
        return [part for user, began in earliest.items() for part in (self.hash(user), began)]

    def spared(self, events: list[Personal]) -> list[Personal]:
        """Without the events that happened before their reader was erased, however late they come."""
        erased = self.positions({event.user for event in events if event.user})

        def is_covered(event: Personal) -> bool:
            return (
                event.user in erased and (began := _began(event)) is not None and began <= arrival(erased[event.user])
            )

        return [event for event in events if not is_covered(event)]

    def restore(self, positions: Mapping[str, int]) -> None:
        """Takes erasures by hash."""
        if positions:
            self._client.hset(self._erased, mapping={hash: to_stream_id(at) for hash, at in positions.items()})

    # Until its job has run, an erasure also keeps the id itself, with which the job finds the reader's rows.

    def any_pending(self) -> bool:
        return bool(self._client.exists(self._pending))

    def pending(self) -> dict[str, str]:
        """Readers by ticket. The id is "" once only Redis's own files and the models are left to do."""
        return {ticket.decode(): user.decode() for ticket, user in self._client.hgetall(self._pending).items()}

    def reopen(self, users: Iterable[str]) -> None:
        """Has the next job erase these readers again."""
        if tickets := {f"{wall_clock()} {self.hash(user)}": user for user in users}:
            self._client.hset(self._pending, mapping=tickets)

    def blank(self, tickets: Iterable[str]) -> None:
        self._client.hset(self._pending, mapping=dict.fromkeys(tickets, ""))

    def close(self, tickets: Iterable[str]) -> None:
        self._client.hdel(self._pending, *tickets)
