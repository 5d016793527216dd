"""Runs the remakes that are due beside the stream process's folding, one at a time."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from queue import PriorityQueue
from threading import Lock, Thread

from scarec.settings import Settings
from scarec.storage.head import Head
from scarec.storage.log import Log
from scarec.times import wall_clock

logger = logging.getLogger(__name__)

BETWEEN = 5.0  # seconds from one of a publisher's remakes to the next


class Remakes:
    def __init__(self, settings: Settings, log: Log) -> None:
        self._settings, self._log = settings, log
        self._waiting: PriorityQueue[tuple[bool, int, str]] = PriorityQueue()  # stand-ins come first
        self._numbers = count()
        self._not_before: defaultdict[str, float] = defaultdict(float)
        self._pauses: defaultdict[str, Lock] = defaultdict(Lock)
        Thread(target=self._work, daemon=True).start()

    def start(self, heads: dict[str, Head]) -> None:
        now = wall_clock()
        for publisher, head in heads.items():
            other_limit = head.folded and head.max_live != self._settings.max_live_articles
            if (other_limit or head.is_outdated(now)) and self._not_before[publisher] <= time.monotonic():
                self._not_before[publisher] = math.inf
                self._waiting.put((head.is_readable, next(self._numbers), publisher))

    @contextmanager
    def unless_paused(self, publisher: str) -> Iterator[bool]:
        """Yields whether the publisher's log may be folded within the block."""
        free = (pause := self._pauses[publisher]).acquire(blocking=False)
        try:
            yield free
        finally:
            if free:
                pause.release()

    def _work(self) -> None:
        while True:
            is_readable, _, publisher = self._waiting.get()
            try:
                rest = self._remake(publisher, is_readable)
            except Exception as error:
                logger.warning("The snapshot of %s is yet to be made anew: %r", publisher, error)
                rest = BETWEEN
            self._not_before[publisher] = time.monotonic() + rest

    def _remake(self, publisher: str, is_readable: bool) -> float:
        from scarec.stream.remake import Remake  # loads the archive's libraries, which most runs never need

        remake = Remake(self._settings, self._log, publisher)
        if not is_readable:
            remake.stand_in()
            return 0
        remake.run(lambda: self._pauses[publisher])
        return BETWEEN
