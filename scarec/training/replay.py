"""Plays a training set's log through the live signal code, in time order."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from scarec.recommend.query import Query
from scarec.recommend.request import Reader
from scarec.records import Article, ArticleChange
from scarec.signals.clustering import with_clusters
from scarec.signals.history import READ, REMEMBERED_READS, History, article_key, article_keys
from scarec.signals.merging import merge
from scarec.signals.reads import VISIT, Indices, Reads
from scarec.signals.snapshot import Snapshot
from scarec.signals.state import Articles
from scarec.signals.text.analysis import Analyser
from scarec.times import parse_time
from scarec.training.training_set import TrainingSet

_SEPARATOR = "\x1f"


class Moment(NamedTuple):
    """When a page asks for a list: on the article of a read ("read next"), or just before it ("for you")."""

    read: int
    after: bool


@dataclass(frozen=True)
class Recording:
    """Impressions in time order, with each reader's history as it stood at each of them."""

    reads: Reads
    ids: list[str]  # of articles
    article: NDArray[np.int32]  # for each read, into `ids`
    user: NDArray[np.int32]  # numbered from 0; -1 for nobody
    histories: History  # one reader's reads after another's
    start: Indices  # read i is histories[place[i]], and its reader's first read is histories[start[i]]
    place: Indices
    changes: list[tuple[int, ArticleChange]]  # each with the time from which it holds

    @classmethod
    def of(cls, data: TrainingSet) -> Self:
        with data.sql() as db:
            table = db.sql(f"""
                SELECT article, "user", "at", coalesce(array_to_string(context, '{_SEPARATOR}'), '') AS context,
                    coalesce(rating, 'nan')::FLOAT AS rating, recommendation IS NOT NULL AS clicked
                FROM impressions ORDER BY "at", "position", "index"
            """).to_arrow_table()
        articles, users, contexts = (
            table[name].combine_chunks().dictionary_encode() for name in ("article", "user", "context")
        )
        ids, article = articles.dictionary.to_pylist(), articles.indices.to_numpy()
        user, at = pc.fill_null(users.indices, -1).to_numpy(), table["at"].to_numpy().copy()
        keys = article_keys(ids)[article]

        order = user.argsort(kind="stable")
        histories = np.empty(len(order), READ)
        for name, column in zip(READ.names or (), (keys, at, table["rating"], table["clicked"]), strict=True):
            histories[name] = np.asarray(column)[order]
        histories.flags.writeable = False
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        start = np.where(user < 0, place, user[order].searchsorted(user))

        segments = [tuple(filter(None, text.split(_SEPARATOR))) for text in contexts.dictionary.to_pylist()]
        reads = Reads.linked(keys, at, contexts.indices.to_numpy().copy(), segments, histories, start, place)
        return cls(reads, ids, article, user, histories, start, place, _changes(data))

    @cached_property
    def following(self) -> Indices:
        """For each read, its reader's next one within the visit, unless that is a reload; or -1."""
        order, at = self.place.argsort(), self.reads.at
        before, after = order[:-1], order[1:]
        onward = (self.start[after] < self.place[after]) & (at[after] - at[before] < VISIT) & self.reads.counted[after]
        following = np.full(len(at), -1)
        following[before[onward]] = after[onward]
        return following

    @cached_property
    def arrivals(self) -> Indices:
        """The reads that begin a visit."""
        paused = self.reads.at - self.histories["at"][self.place - 1] >= VISIT
        return np.flatnonzero(((self.start == self.place) | paused) & self.reads.counted)

    def reader(self, moment: Moment) -> Reader:
        i, after = moment
        stop = self.place[i] + (after and self.user[i] >= 0)
        return Reader(self.histories[max(self.start[i], stop - REMEMBERED_READS) : stop])

    def query(self, moment: Moment) -> Query:
        i, after = moment
        context = dict(segment.split("=", 1) for segment in self.reads.contexts[self.reads.context[i]])
        user = str(self.user[i]) if self.user[i] >= 0 else None
        return Query(user, self.ids[self.article[i]] if after else None, context=context)

    def target(self, moment: Moment) -> int:
        """The read that came next."""
        return int(self.following[moment.read]) if moment.after else moment.read


def _changes(data: TrainingSet) -> list[tuple[int, ArticleChange]]:
    changes: list[tuple[int, ArticleChange]] = []
    latest: dict[str, int] = {}
    for change in data.article_changes(read=True):
        # A catalogue that was imported after its traffic says itself when each version held.
        logged, stated = change.at or 0, change.update.updated_at or change.update.published_at
        holds = min(logged, parse_time(stated)) if stated else logged
        latest[change.update.id] = holds = max(holds, latest.get(change.update.id, holds))
        changes.append((holds, change))
    return sorted(changes, key=lambda pair: pair[0])


class Replay:
    def __init__(self, recording: Recording, analyser: Analyser | None = None) -> None:
        self.recording, self.snapshot = recording, Snapshot()
        self.folded = 0  # reads so far
        self._changed, self._change_times = 0, [at for at, _ in recording.changes]
        self._known: dict[str, Article] = {}
        self._by_key: dict[int, Article] = {}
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
            articles = merge(changes, self._known, self._analyser.analyse)
            self._known.update((article.id, article) for article in articles)
            self._by_key.update((article_key(article.id), article) for article in articles)
            self.snapshot.fold(Articles(articles), self._by_key.get)
            self._changed = changed
        if reads > self.folded:
            self.snapshot.fold(
                with_clusters(self.recording.reads[self.folded : reads], self.snapshot), self._by_key.get
            )
            self.folded = reads
