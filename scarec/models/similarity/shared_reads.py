"""Who read what, which articles share readers, and what follows for a reader."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel
from scarec.models.ratings import Biases
from scarec.models.similarity.layout import lay_out
from scarec.models.similarity.measures import Measure
from scarec.models.similarity.neighbours import neighbours_of
from scarec.models.similarity.rows import Indices, SparseRows, Values, weighted_sums
from scarec.settings import Positive

DOUBT = 0.5  # the weight K of a neighbour who rates just as expected, so that one weak neighbour does not decide


class History(NamedTuple):
    """A reader's distinct articles, latest first, by their numbers in the model."""

    articles: Indices
    ratings: Values  # NaN for none
    reader: int = -1  # the reader's own row, if the fit saw them

    def where(self, kept: NDArray[np.bool_]) -> "History":
        return History(self.articles[kept], self.ratings[kept], self.reader)


@dataclass(frozen=True)
class Search:
    """How a reader's neighbours are looked for."""

    neighbours: Annotated[Positive, "How many of the most similar readers count."] = 100
    effort: Annotated[Positive, "Readers looked at to find them. The best twentieth are compared in full."] = 4000


@dataclass(eq=False)
class SharedReads:
    measure: Measure
    near: SparseRows  # for each article, its neighbours and their strengths, best first
    reads: (
        SparseRows  # for each reader, the lately active first: ratings (NaN for none), or 1s on a site without ratings
    )
    rated: bool
    reader_measure: Measure

    def __post_init__(self) -> None:
        self._readers = self.reads.transposed(self.near.height)
        similarities = self.measure.similarity(self.near.values)
        self._similar = self.near._replace(values=similarities)
        # K is the same for all the surest pairs, so their order has to speak too.
        self._ranked = self.near._replace(values=(similarities / (1 + self.near.places() / 10)).astype(np.float32))
        given = self.reads.where(~np.isnan(self.reads.values) & self.rated)
        self._biases = Biases.of(given.columns, given.values, self.near.height)
        self._centred = given._replace(values=self._biases.centred(given.owners(), given.columns, given.values))
        self._spread = (float(given.values.std()) if len(given.values) else 0.0) or 1.0
        self._test = self.reader_measure.test(self.near.height, self.rated)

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
        """Σ K·F / Σ K for every article, where F is 1 if the neighbour read it."""
        return weighted_sums(self.reads, readers, similarities, self.near.height)[0] / (similarities.sum() or 1)

    def by_readers(self, history: History, search: Search) -> Values:
        """The neighbours' votes. With ratings, the expected one plus how far theirs were above that; NaN for none."""
        readers, strengths = self.similar_readers(history, search)
        similarities = self.reader_measure.similarity(strengths)
        if not self.rated:
            return self.votes(readers, similarities)
        above = mean_ratings(self._centred, readers, similarities, self.near.height, DOUBT)
        return self.expected(history) + above

    def ratings_by_articles(self, history: History) -> Values:
        """For every article, the expected rating plus how far the reader's own of those near it were above that."""
        articles, ratings, _ = history.where(~np.isnan(history.ratings))
        expected = self.expected(history)
        sums, _ = weighted_sums(self._similar, articles, ratings - expected[articles], self.near.height)
        totals, _ = weighted_sums(self._similar, articles, np.ones_like(ratings), self.near.height)
        return expected + _mean(sums, totals, DOUBT)

    def expected(self, history: History) -> Values:
        """The reader's rating of every article, by the biases alone."""
        return self.usual(history) + self._biases.articles

    def usual(self, history: History) -> float:
        """What the reader is expected to give an average article."""
        articles, ratings, _ = history.where(~np.isnan(history.ratings))
        return self._biases.usual(articles, ratings)

    def liking(self, ratings: Values) -> Values:
        """Standard deviations above the site's mean rating."""
        return np.asarray((ratings - self._biases.mean) / self._spread, np.float32)

    def nearness(self, articles: Indices, weights: Values) -> Values:
        """For every article, Σ weight·K / (1 + place / 10) over those of these articles that have it as a neighbour."""
        return weighted_sums(self._ranked, articles, weights, self.near.height)[0]


def mean_ratings(ratings: SparseRows, readers: Indices, similarities: Values, width: int, doubt: float) -> Values:
    """Σ K·F / (Σ K + doubt) for every article, over the readers who rated it. None gives NaN."""
    return _mean(*weighted_sums(ratings, readers, similarities, width), doubt)


@kernel
def distinct(articles: Indices, ratings: Values, width: int) -> tuple[Indices, Values]:
    """Each article once, where it first appears, with the first rating that it is given. Drops the number -1."""
    place_of, count = np.zeros(width, np.int16), 0  # from 1
    kept, rated = np.empty_like(articles), np.full_like(ratings, np.nan)
    for read, article in enumerate(articles):
        if article >= 0 and not place_of[article]:
            kept[count] = article
            count += 1
            place_of[article] = count
        if article >= 0 and np.isnan(rated[place_of[article] - 1]):
            rated[place_of[article] - 1] = ratings[read]
    return kept[:count], rated[:count]


@cache
def compile_kernels() -> None:
    """Serves and draws from a tiny model, so that no request waits for the compiler."""
    pair = SparseRows.of(np.array([0, 1]), np.array([1, 0]), np.ones(2), 2)
    shared = SharedReads(Measure(), pair, pair, False, Measure())
    shared.by_readers(History(*distinct(pair.columns, pair.values, 2)), Search())
    lay_out(pair.matrix(2), 1.0)


def _mean(sums: Values, totals: Values, doubt: float) -> Values:
    means: Values = np.divide(sums, totals + doubt, out=np.full_like(sums, np.nan), where=totals > 0)
    return means
