"""Who read what, which articles share readers, and what follows for a reader."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scarec.models.similarity.measures import Measure
from scarec.models.similarity.neighbours import neighbours_of
from scarec.models.similarity.rows import Indices, Rows, Values, weighted_sums
from scarec.settings import Positive


class History(NamedTuple):
    """A reader's distinct articles, latest first, by their numbers in the model."""

    articles: Indices
    ratings: Values  # NaN for none
    reader: int = -1  # the reader's own row, if the fit saw them


@dataclass(frozen=True)
class Search:
    """How a reader's neighbours are looked for."""

    neighbours: Positive = 100
    effort: Positive = 4000  # readers met through the latest reads; the best twentieth are compared in full


@dataclass(eq=False)
class SharedReads:
    measure: Measure
    near: Rows  # for each article, its neighbours and their strengths, best first
    reads: Rows  # for each reader, the lately active first: ratings (NaN for none), or 1s on a site without ratings
    rated: bool

    def __post_init__(self) -> None:
        self._readers = self.reads.transposed(self.near.height)
        similarities = self.measure.similarity(self.near.values)
        self._similar = self.near._replace(values=similarities)
        # K is the same for all the surest pairs, so their order has to speak too.
        self._ranked = self.near._replace(values=(similarities / (1 + self.near.places() / 10)).astype(np.float32))
        self._test = self.measure.test(self.near.height, self.rated)

    def similar_readers(self, history: History, search: Search) -> tuple[Indices, Values]:
        """Readers' rows and strengths, best first. It works from the history, so the reader may be new."""
        articles, ratings, own = history
        return neighbours_of(
            articles,
            ratings,
            self.reads,
            self._readers,
            self._test,
            but=own,
            count=search.neighbours,
            effort=search.effort,
        )

    def votes(self, readers: Indices, similarities: Values) -> Values:
        """Σ K·F / Σ K for every article. With ratings the sums run over those who rated, and none gives NaN."""
        sums, totals = weighted_sums(self.reads, readers, similarities, self.near.height)
        return _mean(sums, totals) if self.rated else sums / (similarities.sum() or 1)

    def by_readers(self, history: History, search: Search) -> Values:
        readers, strengths = self.similar_readers(history, search)
        return self.votes(readers, self.measure.similarity(strengths))

    def ratings_by_articles(self, history: History) -> Values:
        """For every article, the mean of the reader's own ratings of those near it, weighted by K; NaN for none."""
        rated = ~np.isnan(history.ratings)
        articles, ratings = history.articles[rated], history.ratings[rated]
        sums, _ = weighted_sums(self._similar, articles, ratings, self.near.height)
        totals, _ = weighted_sums(self._similar, articles, np.ones_like(ratings), self.near.height)
        return _mean(sums, totals)

    def nearness(self, articles: Indices, weights: Values) -> Values:
        """For every article, Σ weight·K / (1 + place / 10) over those of these articles that have it as a neighbour."""
        return weighted_sums(self._ranked, articles, weights, self.near.height)[0]


def _mean(sums: Values, totals: Values) -> Values:
    means: Values = np.divide(sums, totals, out=np.full_like(sums, np.nan), where=totals > 0)
    return means
