"""What the resources of one worker share, and the thread that keeps it current."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from threading import Thread

from scarec.api.keys import Keyring
from scarec.api.late_articles import LateArticles
from scarec.api.list_ids import ListIds
from scarec.api.meter import Meter
from scarec.api.serving import Serving
from scarec.recommend.facade import Facade
from scarec.settings import Settings
from scarec.storage.archive.archive import Archive
from scarec.storage.archive.opening import open_archive
from scarec.storage.log.log import Log, LogFull
from scarec.storage.redis.clock import settled_time
from scarec.storage.redis.connection import UNAVAILABLE, connect
from scarec.storage.redis.direct import DirectRedis
from scarec.storage.redis.pulse import expect_followers
from scarec.storage.removals.removals import Removals
from scarec.storage.snapshots.replicas import Replicas

logger = logging.getLogger(__name__)

REDIS_TIMEOUT = 2.0  # seconds
REFRESH_EVERY = 0.2


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.client = connect(settings.redis_url, REDIS_TIMEOUT, DirectRedis)
        self.log = Log(self.client, settings, impatient=True)
        self.replicas = Replicas(self.client, connect(settings.redis_url), settings)
        self.keyring = Keyring(settings.admin(), self.replicas)
        self.list_ids = ListIds(settings.signing_secret())
        self.meter = Meter(self.client)
        self.late_articles = LateArticles(self.log, self.replicas, self.meter)
        self.facade = Facade(settings)
        self.serving = Serving(self.facade, self.replicas, self.log, self.list_ids, self.meter)

    @cached_property
    def archive(self) -> Archive:
        return open_archive(self.settings)

    def prepare(self) -> None:
        """Called once, before any request."""
        expect_followers(self.client)
        _attempt(self._reapply_removals)

    def start(self) -> None:
        """Called in each worker, as threads do not survive a fork."""
        Thread(target=self._keep_current, daemon=True).start()

    def flush(self) -> None:
        """Hands the served lists and the counts over to Redis."""
        if not self.replicas.away:
            _attempt(self.serving.flush)
            _attempt(self.meter.flush)

    def _reapply_removals(self) -> None:
        log = Log(connect(self.settings.redis_url), self.settings)
        log.journal.id()  # makes it, so that a restore can tell a journal with no removals from a lost one
        for publisher in set(log.journal.publishers()).intersection(log.publishers()):
            with suppress(LogFull):
                Removals(log, publisher).reapply(thorough=True)

    def _read_clock(self) -> None:
        self.log.settled = settled_time(self.client)

    def _keep_current(self) -> None:
        while True:
            _attempt(self._read_clock)
            for _ in range(round(1 / REFRESH_EVERY)):
                _attempt(self.replicas.refresh)
                _attempt(self.late_articles.release)
                time.sleep(REFRESH_EVERY)
            if self.serving.flush_at <= time.monotonic():
                self.flush()


def _attempt(task: Callable[[], None]) -> None:
    try:
        task()
    except UNAVAILABLE:
        pass  # /readyz and the 503s say so
    except Exception:
        logger.exception("A background task failed")
