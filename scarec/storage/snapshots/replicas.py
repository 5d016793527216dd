"""An API worker's snapshots, and the one round trip that each request makes."""

import logging
import math
import time

import numpy as np
import redis

from scarec.recommend.request import NONE_SEEN, Reader
from scarec.settings import Settings
from scarec.signals.history import NO_HISTORY, unpack_history
from scarec.storage.log.entries import to_position
from scarec.storage.log.log import Log, LogFull
from scarec.storage.redis.connection import SLOT_MOVING, UNAVAILABLE, Redis, get_many, key
from scarec.storage.removals.journal import JournalUnavailable
from scarec.storage.removals.removals import Removals
from scarec.storage.snapshots.replica import Replica

logger = logging.getLogger(__name__)


class RedisAway(Exception):
    """Redis did not answer a moment ago. Calls fail at once until it does again, so that none waits for a time-out."""


class Replicas:
    def __init__(self, client: Redis, loader: Redis, settings: Settings) -> None:
        """`client` has a short time-out, and `loader` one that is long enough for a base."""
        self._client, self._loader, self._settings = client, loader, settings
        self._log, self._slow_log = Log(client, settings), Log(loader, settings)
        self._replicas: dict[str, Replica] = {}
        self._heard_at = -math.inf
        self.away = False

    def cached(self, publisher: str) -> Replica | None:
        """As it is now, up to a moment behind, with no round trip."""
        return self._replicas.get(publisher)

    def fetch(self, publisher: str, user: str | None = None) -> tuple[Replica, Reader]:
        """A replica that shows every sync, takedown and document so far, and the reader."""
        if self.away:
            raise RedisAway
        prefix = key(publisher, "")
        names = (prefix + "history:" + user, prefix + "seen:" + user) if user else ()
        revision, synced, *trails = self._client.execute_command("MGET", prefix + "revision", prefix + "synced", *names)
        replica = self._replica(publisher, exists=revision is not None)
        if replica.revision != revision and revision and self._reapply_removals(publisher):
            return self.fetch(publisher, user)
        if replica.revision != revision or replica.synced != synced:
            replica.catch_up(revision)
            if replica.synced != synced:
                replica.load_models()
                replica.synced = synced
        history, seen = trails or (None, None)
        return replica, Reader(
            unpack_history(history) if history else NO_HISTORY, np.frombuffer(seen, np.int64) if seen else NONE_SEEN
        )

    def fetch_or_last_known(self, publisher: str, user: str | None) -> tuple[Replica, Reader | None]:
        """For a while after Redis went away, the snapshot alone."""
        try:
            return self.fetch(publisher, user)
        except (RedisAway, *UNAVAILABLE):
            self.away = True
            if (
                publisher in self._replicas
                and time.monotonic() - self._heard_at < self._settings.degraded_for.total_seconds()
            ):
                return self._replicas[publisher], None
            raise

    def refresh(self) -> None:
        """Brings every publisher's replica up to date. A background thread calls this several times a second."""
        try:
            publishers = sorted({*self._log.publishers(), *self._replicas})
            marks = get_many(self._client, [key(p, mark) for p in publishers for mark in ("revision", "newest-delta")])
        except UNAVAILABLE:
            self.away = True
            raise
        self.away, self._heard_at = False, time.monotonic()
        for publisher, revision, newest in zip(publishers, marks[::2], map(to_position, marks[1::2]), strict=True):
            try:
                self._refresh(publisher, revision, newest)
            except (redis.ConnectionError, redis.TimeoutError):
                raise
            except Exception:  # one publisher's trouble must not stop the others
                logger.exception("The snapshot of %s is not current", publisher)

    def _refresh(self, publisher: str, revision: bytes | None, newest: int) -> None:
        if revision is None:  # it was deleted, or Redis was emptied
            self._replicas.pop(publisher, None)
            return
        replica = self._replica(publisher, exists=True)
        if revision != replica.revision and self._reapply_removals(publisher):
            revision = self._client.get(key(publisher, "revision"))
        if newest < replica.position and self._log.head(publisher).folded < replica.position:
            replica.reset()  # Redis has lost the end of its data
        if revision != replica.revision or newest > replica.position:
            replica.catch_up(revision)
        replica.load_models()
        with replica.lock:
            replica.snapshot.refresh_views()

    def _reapply_removals(self, publisher: str) -> bool:
        """Every removal changes the revision, and so does its loss."""
        try:
            return Removals(self._slow_log, publisher).reapply()
        except LogFull:  # a rebuild sees to it
            return False
        except (redis.ResponseError, *SLOT_MOVING) as error:
            raise LogFull(f"Redis has lost removals of {publisher}, and takes no writes just now") from error
        except JournalUnavailable as error:
            logger.error("%s", error)
            return False

    def _replica(self, publisher: str, exists: bool) -> Replica:
        if replica := self._replicas.get(publisher):
            return replica
        replica = Replica(self._loader, publisher, self._settings)
        return self._replicas.setdefault(publisher, replica) if exists else replica
