"""Runs the remakes that are due beside the stream process's folding, one at a time."""

import logging
import math
import time
from collections import defaultdict
from itertools import count
from queue import PriorityQueue
from threading import Thread

from scarec.storage.log.head import Head
from scarec.storage.redis.lease import PAUSED, REMAKING, Taken
from scarec.storage.store import Store
from scarec.times import wall_clock

logger = logging.getLogger(__name__)

BETWEEN = 5.0  # seconds from one of a publisher's remakes to the next
LOOK_AGAIN = 0.5  # while another process is at it


class Remakes:
    def __init__(self, store: Store) -> None:
        self._settings, self._store = store.settings, store
        self._waiting: PriorityQueue[tuple[bool, int, str]] = PriorityQueue()  # stand-ins come first
        self._numbers = count()
        self._not_before: defaultdict[str, float] = defaultdict(float)
        Thread(target=self._work, daemon=True).start()

    def start(self, heads: dict[str, Head]) -> None:
        """For every publisher, as the process that folds one may not see the archive."""
        now = wall_clock()
        for publisher, head in heads.items():
            if head.is_outdated(now) and self._not_before[publisher] <= time.monotonic():
                self._not_before[publisher] = math.inf
                self._waiting.put((head.is_readable, next(self._numbers), publisher))

    def _work(self) -> None:
        while True:
            *_, publisher = self._waiting.get()
            rest = BETWEEN
            try:
                with self._store.lease(publisher, REMAKING, wait=False):
                    rest = self._remake(publisher)
            except Taken:
                rest = LOOK_AGAIN
            except Exception as error:
                logger.warning("The counters of %s are yet to be made anew. %s", publisher, error)
            self._not_before[publisher] = time.monotonic() + rest

    def _remake(self, publisher: str) -> float:
        """Returns the time to rest."""
        from scarec.stream.remake import Remake  # loads the archive's libraries, which most runs never need

        remake, head = Remake(self._store, publisher), self._store.head(publisher)
        if not head.is_readable:
            remake.stand_in()
            return 0
        if head.is_outdated(wall_clock()):
            self._store.require_archive()
            logger.warning("The counters of %s are being made anew from the archive", publisher)
            remake.run(lambda: self._store.lease(publisher, PAUSED))
        return BETWEEN
