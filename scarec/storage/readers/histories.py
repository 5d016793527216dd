"""What Redis keeps of each reader, the history and the sightings, and for how long. Retry ids age with them."""

from collections.abc import Iterable, Iterator, Sequence

from scarec.records import Impression
from scarec.settings import Settings
from scarec.signals.history import READ, article_keys, pack_read
from scarec.storage.redis.connection import Redis, key
from scarec.storage.redis.scripts import Script
from scarec.times import DAY, millis, wall_clock

RETRY_MEMORY = DAY

_BATCH = 1000
_ARTICLE_AND_TIME = 16  # the bytes at the start of a read
_SWEEP, _FORGET, _UNREAD = Script("sweep"), Script("forget"), Script("unread")


def history_keys(publisher: str, users: Iterable[str]) -> list[str]:
    return [key(publisher, f"{trail}:{user}") for user in users for trail in ("history", "seen")]


class Histories:
    def __init__(self, client: Redis, publisher: str) -> None:
        self._client, self._publisher = client, publisher

    def readers(self) -> Iterator[str]:
        return (user.decode() for user, _ in self._client.zscan_iter(key(self._publisher, "readers"), count=_BATCH))

    def sweep(self, settings: Settings, settled: int) -> bool:
        """Forgets a batch of idle readers and old retry ids. Returns whether more are due."""
        earliest, latest = sorted((settled, wall_clock()))
        idle_before = earliest - millis(settings.reader_retention)
        return self._sweep(latest, idle_before, settings.max_readers, earliest - RETRY_MEMORY)

    def forget_all(self) -> None:
        self._client.unlink(key(self._publisher, "ids"))
        while self._sweep(wall_clock(), 0, 0, 0):
            pass

    def unread(self, user: str, reads: Sequence[Impression], seen: list[str]) -> None:
        """Takes these reads and sightings out of a reader's trails."""
        packed = b"".join(pack_read(read)[:_ARTICLE_AND_TIME] for read in reads)
        history, sightings = history_keys(self._publisher, [user])
        _UNREAD(self._client, self._publisher, packed, extra=[history], size=READ.itemsize, compared=_ARTICLE_AND_TIME)
        _UNREAD(self._client, self._publisher, article_keys(seen).tobytes(), extra=[sightings], size=8, compared=8)

    def _sweep(self, now: int, idle_before: int, most: int, ids_before: int) -> bool:
        limits = {"idle_before": idle_before, "most": most, "ids_before": ids_before, "batch": _BATCH}
        ids, due = _SWEEP(self._client, self._publisher, extra=(), now=now, future=now + DAY, **limits)
        if due:
            trails = history_keys(self._publisher, (user.decode() for user in due[::2]))
            _FORGET(self._client, self._publisher, *due, extra=trails)
        return _BATCH in (ids, len(due) // 2)
