"""Plays a recording through the live signal code, in time order."""

from bisect import bisect_right

from scarec.records import Article
from scarec.signals.clustering import with_clusters
from scarec.signals.merging import merge
from scarec.signals.pages import Pages, Record
from scarec.signals.snapshot import Snapshot
from scarec.signals.state import Articles
from scarec.signals.text.analysis import Analyser
from scarec.training.recording import Moment, Recording


class Replay:
    def __init__(self, recording: Recording, analyser: Analyser | None = None) -> None:
        self.recording, self.snapshot = recording, Snapshot()
        self.folded = 0  # reads so far
        self._changed, self._change_times = 0, [at for at, _ in recording.changes]
        self._known: dict[str, Article] = {}
        self._records: dict[int, Record] = {}
        self._analyser = analyser or Analyser()

    def advance_to(self, moment: Moment) -> int:
        """Folds all that was known at a moment, and returns its time."""
        now = int(self.recording.reads.at[moment.read])
        self.advance(moment.read + moment.after, now if moment.after else now - 1)
        return now

    def advance(self, reads: int, now: int) -> None:
        """Folds the first `reads` reads and the article changes up to `now`."""
        if (changed := bisect_right(self._change_times, now)) > self._changed:
            changes = (change for _, change in self.recording.changes[self._changed : changed])
            pages = Pages(lambda keys: self._records)
            articles = merge(changes, self._known, self._analyser.analyse, pages)
            self._known.update((article.id, article) for article in articles)
            self._records |= pages.changed
            self.snapshot.fold(Articles(articles), self._article)
            self._changed = changed
        if reads > self.folded:
            self.snapshot.fold(with_clusters(self.recording.reads[self.folded : reads], self.snapshot), self._article)
            self.folded = reads

    def _article(self, key: int) -> Article | None:
        return record if isinstance(record := self._records.get(key), Article) else None
