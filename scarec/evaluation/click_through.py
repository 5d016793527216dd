"""What a contender's lists would have been clicked, from the lists that were served: a doubly robust estimate.

A click model guesses at each of the contender's articles. Where the served list held that article too, the model's
error, divided by the article's chance to be shown, corrects the guess. What no error corrects widens the interval.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

from scarec.evaluation.metrics import Estimate, Floats, Interval, estimate
from scarec.evaluation.offers import Card, Offers
from scarec.signals.forecasts import PLACES
from scarec.signals.outcomes import APPEAL_PRIOR
from scarec.training import click_fit
from scarec.training.click_fit import Cards
from scarec.training.trainer import TooLittleData

MIN_CLICKERS = 50  # readers
FOLDS = 5
RAREST = 0.1  # a smaller chance to be shown counts as this, or single clicks would decide
MISFIT = 2  # no log can test the model on what it never shows, so there it may be off by this factor
ENOUGH_SUPPORT = 0.5
_DRAWS, _Z = 400, 1.96

Numbers = NDArray[np.int64]


class Prospect(Struct):
    strategy: str
    clicks: Interval  # for each list seen
    support: float  # the share of its articles that the served lists had a fair chance to hold


class ClickThrough(Struct):
    """Clicks include bounces."""

    lists: int  # that were seen
    observed: Interval
    prospects: list[Prospect]  # best first


def click_through(all_offers: list[Offers]) -> ClickThrough:
    """The offers are for the same lists. Raises TooLittleData."""
    lists, prospects = all_offers[0].lists, list[Prospect]()
    for offers in all_offers:
        with threadpool_limits(1):  # the matrices are small
            judge = _Judge(offers)
            prospects += judge.prospects({contender.label: cards for contender, cards in offers.offered.items()})
    clicks = [sum(shown.served.articles[p] in shown.clicked for p in shown.places_seen()) for shown in lists]
    observed = estimate(np.array(clicks, float), judge.readers, judge.weights)
    prospects.sort(key=lambda each: -each.clicks.value)
    return ClickThrough(round(judge.weights.sum()), Interval(observed.value, observed.low, observed.high), prospects)


class _Model(NamedTuple):
    chances: Floats  # of each pairing, but for its place
    pulls: Floats  # of each place
    covariance: Floats  # of the features' weights


class _Corrected(NamedTuple):
    clicks: Estimate  # its margin is for the readers' chance alone
    support: float
    unchecked: Floats  # each pairing's part of the clicks, as far as it rests on the model


class _Judge:
    def __init__(self, offers: Offers) -> None:
        lists = offers.lists
        names = [f"user {s.user}" if s.user else f"view {s.view or s.id}" for s in (shown.served for shown in lists)]
        self.readers, self.weights = _numbered(names), np.array([shown.weight for shown in lists])
        self.list_of, self.article_of = np.array(offers.list_of, np.int64), _numbered(offers.article_of)
        self.features, self.places = np.concatenate(offers.features), len(offers.placements) * PLACES

        self.logged, places = _columns(offers.logged)
        held = [(lists[offers.list_of[pairing]], place % PLACES) for pairing, place in offers.logged]
        self.clicked = np.array([shown.served.articles[place] in shown.clicked for shown, place in held], bool)
        # A list that was not drawn was certain to hold its articles.
        chances = [shown.served.propensities[place] if shown.served.propensities else 1 for shown, place in held]
        self.inverse_chances = 1 / np.maximum(chances, RAREST)
        weights = self.weights[self.list_of[self.logged]]
        self.cards = Cards(self.features[self.logged], weights * self.clicked, weights, places)

        clickers = np.unique(self.readers[self.list_of[self.logged[self.clicked]]])
        if len(clickers) < MIN_CLICKERS:
            raise TooLittleData(f"Readers who clicked in a list: {len(clickers)}. It takes {MIN_CLICKERS}")
        # A model that had seen a reader's clicks would hide its errors on them. Each fold gets its share of clickers.
        self.fold_of = (clickers.searchsorted(self.readers) % FOLDS)[self.list_of]
        models = [self._fit(self.fold_of[self.logged] != fold) for fold in range(FOLDS)]
        self.chances = np.choose(self.fold_of, [model.chances for model in models])
        self.pulls = np.array([model.pulls for model in models])
        self.covariance = np.mean([model.covariance for model in models], axis=0)

    def prospects(self, offered: dict[str, list[Card]]) -> Iterator[Prospect]:
        corrected, random = [self._corrected(cards) for cards in offered.values()], np.random.default_rng(0)
        unchecked = np.array([each.unchecked for each in corrected])
        of_model = np.array([unchecked @ (factors - 1) for factors in self._other_truths(random)])
        for label, (clicks, support, _), errors in zip(offered, corrected, of_model.T, strict=True):
            below, above = np.hypot(np.quantile(errors, (0.025, 0.975)), clicks.margin or 0).tolist()
            value = max(clicks.value, 0)
            yield Prospect(label, Interval(value, max(value - below, 0), value + above), support)

    def _corrected(self, cards: list[Card]) -> _Corrected:
        offered, places = _columns(cards)
        guesses = self._by_pairing(offered, self._expected(offered, places))
        is_offered = self._by_pairing(offered, np.ones(len(offered)))[self.logged]
        # A click counts for more if the contender gives the article a better place than it had.
        expected = self._expected(self.logged, self.cards.places)
        factors = self.inverse_chances * guesses[self.logged] / expected
        unchecked = guesses - self._by_pairing(self.logged, factors * expected)
        earned = unchecked + self._by_pairing(self.logged, factors * self.clicked)

        by_list = np.bincount(self.list_of, earned, len(self.weights)).astype(float)
        clicks = estimate(by_list, self.readers, self.weights)
        shares = self.weights[self.list_of] / self.weights.sum()
        support = shares[self.logged] @ (is_offered * self.inverse_chances) / max(shares[offered].sum(), 1e-12)
        return _Corrected(clicks, min(float(support), 1), shares * unchecked)

    def _fit(self, known: NDArray[np.bool_]) -> _Model:
        """The ranker's own regression, and then what each article was clicked beyond that."""
        cards, pairings = self.cards.part(known), self.logged[known]
        weights, covariance = click_fit.fit(cards, max(click_fit.LEEWAYS_OF_OTHERS))
        scores = self.features @ weights
        chances = np.exp((scores - scores[pairings].max()).clip(-30, 0), dtype=np.float64)  # none beats all it saw
        scale = np.count_nonzero(cards.clicks) / cards.clicks.sum()  # a sample's weights must not pass for evidence

        def beyond(expected: Floats, groups: Numbers, count: int) -> Floats:
            clicks, usual = (scale * np.bincount(groups, each, count) for each in (cards.clicks, expected))
            return np.asarray((APPEAL_PRIOR + clicks) / (APPEAL_PRIOR + usual))

        chances *= cards.clicks.sum() / (cards.weights @ chances[pairings])
        pulls = beyond(cards.weights * chances[pairings], cards.places, self.places)
        expected = cards.weights * chances[pairings] * pulls[cards.places]
        appeal = beyond(expected, self.article_of[pairings], self.article_of.max() + 1)
        return _Model(chances * appeal[self.article_of], pulls, covariance)

    def _other_truths(self, random: np.random.Generator) -> Iterator[Floats]:
        """Factors by which each pairing's chance may well differ from the model's, in weights, appeal and form.

        They are drawn, as a slope would miss that an article which the model all but rules out may be as good as any.
        """
        clicks = APPEAL_PRIOR + np.bincount(self.article_of[self.logged], self.clicked, self.article_of.max() + 1)
        expected = self.cards.weights * self._expected(self.logged, self.cards.places)
        most = np.log(self.chances[self.logged].max() / self.chances).clip(min=0)
        for shift in random.multivariate_normal(0 * self.covariance[0], self.covariance, _DRAWS, method="eigh"):
            scores = self.features @ shift.astype(np.float32)
            level = logsumexp(scores[self.logged], b=expected / expected.sum())  # the served lists keep their clicks
            appeal, misfit = random.gamma(clicks) / clicks, MISFIT ** (random.normal() / _Z)
            yield np.exp(np.minimum(scores - level, most)) * appeal[self.article_of] * misfit

    def _expected(self, pairings: Numbers, places: Numbers) -> Floats:
        return np.asarray(self.chances[pairings] * self.pulls[self.fold_of[pairings], places])

    def _by_pairing(self, pairings: Numbers, values: Floats) -> Floats:
        return np.bincount(pairings, values, len(self.list_of)).astype(float)


def _numbered(names: list[str]) -> Numbers:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)


def _columns(cards: list[Card]) -> tuple[Numbers, Numbers]:
    pairings, places = np.array(cards, np.int64).reshape(-1, 2).T
    return pairings, places
