"""The stream process: folds the logs of its share of the publishers."""

import logging
import time

from scarec.recommend.warm_up import sample_snapshot
from scarec.settings import Settings
from scarec.signals.text.analysis import Analyser
from scarec.storage.connection import UNAVAILABLE, check_format, connect
from scarec.storage.embedder import load_embedder
from scarec.storage.log import WAKE_STREAM, Head, Log
from scarec.stream.folder import Folder, Overtaken
from scarec.stream.membership import Membership
from scarec.times import wall_clock

logger = logging.getLogger(__name__)

PAUSE = 0.1  # seconds between batches, unless a sync asks for one sooner
EACH_PUBLISHER, LONGEST_PAUSE = 0.0025, 0.5  # every worker pays for each batch, so many busy publishers get fewer
TIDY_EVERY = 1.0
AFTER_FAILURE = 5.0


class Stream:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._embed = settings, load_embedder()
        self._log = Log(connect(settings.redis_url), settings)
        self._membership = Membership(self._log.client, "stream")
        self._folders: dict[str, Folder] = {}
        self._resting: dict[str, float] = {}
        self._tidied = 0.0

    def follow(self) -> None:
        check_format(self._log.client)
        with self._log.client.pubsub(ignore_subscribe_messages=True) as wake:
            wake.subscribe(WAKE_STREAM)
            while True:
                if pause := self.step():
                    wake.get_message(timeout=pause)
                while wake.get_message():
                    pass

    def step(self) -> float:
        """Folds one batch for each publisher. Returns the pause that is due: none, if any has more waiting."""
        mine = [publisher for publisher in self._log.publishers() if self._membership.owns(publisher)]
        self._folders = {publisher: self._folders[publisher] for publisher in mine if publisher in self._folders}
        heads, behind, busy = self._log.heads(mine), False, 0
        for publisher, head in heads.items():
            if head.folded < head.logged and self._resting.get(publisher, 0) < time.monotonic():
                behind |= self._fold(publisher, head.folded) < head.logged
                busy += 1
        if time.monotonic() - self._tidied > TIDY_EVERY:
            self._tidy(heads)
        return 0 if behind else min(max(PAUSE, EACH_PUBLISHER * busy), LONGEST_PAUSE)

    def _tidy(self, heads: dict[str, Head]) -> None:
        more = False
        for publisher, head in heads.items():
            if head.trimmed_bytes < head.archived_bytes:
                self._log.trim(publisher)
            more |= self._log.sweep(publisher, wall_clock())
        self._tidied = 0 if more else time.monotonic()

    def _fold(self, publisher: str, folded: int) -> int:
        # The folder is put back only after a commit: whatever fails, the next one starts from what Redis holds.
        folder = self._folders.pop(publisher, None)
        try:
            if folder is None or folder.position != folded:
                folder = Folder(self._log, publisher, self._settings, Analyser(self._embed))
            folder.fold()
            self._folders[publisher] = folder
            return folder.position
        except Overtaken:
            pass
        except UNAVAILABLE:
            raise
        except Exception:  # one publisher's trouble must not stop the others
            logger.exception("Could not fold the log of %s", publisher)
            self._resting[publisher] = time.monotonic() + AFTER_FAILURE
        return folded


def run(settings: Settings) -> None:
    sample_snapshot()
    stream = Stream(settings)
    while True:
        try:
            stream.follow()
        except UNAVAILABLE as error:
            logger.warning("Waiting for Redis: %s", error)
            time.sleep(1)
