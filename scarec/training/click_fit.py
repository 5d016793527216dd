"""Fits what earns a click in a list: a Poisson regression, in which each place of each placement has its own pull."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from scarec.models.network import Floats
from scarec.recommend.evidence import Evidence
from scarec.recommend.features import ROWS
from scarec.recommend.request import Request
from scarec.recommend.weighing import FOR_CLICKS, Weighing, as_weights
from scarec.signals.arrays import Scores
from scarec.signals.features import lifts
from scarec.signals.forecasts import PLACES
from scarec.signals.history import REMEMBERED_SIGHTINGS, article_keys
from scarec.training.feedback import ShownList

# How far a weight is believed to lie from its built-in value, as its effect on the logarithm of a chance.
LEEWAY_OF_LIFTS, LEEWAYS_OF_OTHERS = 0.25, (0.03, 0.1)
# Powers that no data may take a weight beyond. A few articles' luck must not turn appeal against itself, or let a
# short read gain more in clicks than a goal takes from it.
LOWEST, HIGHEST = {"appeal": 0.6, "depth": -0.25}, {"appeal": 1.2}
_STEPS = 8


class Cards(NamedTuple):
    """Articles that were seen in lists, in time order."""

    features: Floats  # [card, feature]
    clicks: Scores  # times the card's weight
    weights: Scores
    places: NDArray[np.int64]  # a number for each placement, position and kind of request

    @classmethod
    def of(cls, lists: Sequence[ShownList], requests: Iterable[Request], evidence: Evidence) -> Self:
        features, rows, numbers = [np.zeros((0, len(ROWS)), np.float32)], [], dict[object, int]()
        for (served, seen, clicked, weight), request in zip(lists, requests, strict=True):
            slots = request.snapshot.live.slots(article_keys(ids := served.articles[:PLACES]))
            places = {slot: place for place, slot in enumerate(slots.tolist()) if slot and ids[place] in seen}
            features.append(evidence.describe(request, np.array(list(places), np.int32))[0].T)
            kind = _kind_of(request)
            for place in places.values():
                number = numbers.setdefault((served.placement, place, kind), len(numbers))
                rows.append((weight * (ids[place] in clicked), weight, number))
        clicks, weights, places_of_cards = np.array(rows, np.float64).reshape(-1, 3).T
        return cls(np.concatenate(features), clicks, weights, places_of_cards.astype(np.int64))

    def part(self, part: slice | NDArray[np.bool_]) -> "Cards":
        return Cards(self.features[part], self.clicks[part], self.weights[part], self.places[part])

    def expected(self, weights: Floats) -> Scores:
        """Each card's clicks, with its place's pull set so that they add up to the clicks there."""
        scores = self.features @ weights
        chances = self.weights * np.exp(scores - scores.max(), dtype=np.float64)
        pulls = np.bincount(self.places, self.clicks) / (np.bincount(self.places, chances) + 1e-300)
        return np.asarray(chances * pulls[self.places])

    def loss(self, weights: Floats) -> float:
        """For each click: how much worse the weights tell which card had it than its place alone. Below 0 is better."""
        clicked = self.clicks > 0
        ratios = self.expected(0 * weights)[clicked] / self.expected(weights)[clicked]
        return float(self.clicks[clicked] @ np.log(ratios) / self.clicks.sum())


def _kind_of(request: Request) -> tuple[bool, int, int]:
    """Some readers click more than others, whatever is shown. That must not pass for the effect of a feature."""
    seen, clicked = len(request.reader.seen[-REMEMBERED_SIGHTINGS:]), request.reader.history["clicked"][-50:]
    return bool(request.current), (seen.bit_length() + 1) // 3, min(int(clicked.sum()).bit_length() // 2, 2)


def fit(cards: Cards, leeway: float) -> tuple[Floats, Scores]:
    """The weights, by Newton's method, and their covariance."""
    built_in, features = as_weights(FOR_CLICKS), cards.features - cards.features.mean(axis=0)
    leeways = np.array([LEEWAY_OF_LIFTS if name in (*lifts.NAMES, *FOR_CLICKS) else leeway for name in ROWS])
    # A sample's weights must not pass for evidence.
    scale = np.count_nonzero(cards.clicks) / cards.clicks.sum()
    penalty = (np.maximum(features.std(axis=0), 0.4) / leeways) ** 2 / scale

    def objective(weights: Floats) -> float:
        return cards.loss(weights) * float(cards.clicks.sum()) + float(penalty @ (weights - built_in) ** 2) / 2

    lowest, highest = (np.where(as_weights(p), as_weights(p), no) for p, no in ((LOWEST, -np.inf), (HIGHEST, np.inf)))
    weights = built_in
    for _ in range(_STEPS):
        expected = cards.expected(weights)
        weighted = features * expected[:, None].astype(np.float32)
        by_place = np.array([np.bincount(cards.places, column) for column in weighted.T])
        curvature = features.T @ weighted - by_place / (np.bincount(cards.places, expected) + 1e-9) @ by_place.T
        curvature += np.diag(penalty)
        slope = features.T @ (cards.clicks - expected) - penalty * (weights - built_in)
        is_held = np.where(slope < 0, weights <= lowest, weights >= highest)
        step = np.linalg.solve(curvature + np.diag(1e12 * is_held), slope)
        before = objective(weights)
        tried = (np.clip(weights + step / 2**n, lowest, highest).astype(np.float32) for n in range(8))
        weights = next((moved for moved in tried if objective(moved) <= before), weights)
    return weights, np.linalg.inv(curvature) / scale


def levelled(weights: Floats, serving: Weighing, cards: Cards) -> Weighing:
    """Forecasts stay as high as they were, so that the counts of appeal and of places hold across a new fit."""
    appeal = cards.features[:, ROWS["appeal"]]

    def total(clicks: Floats) -> float:
        return float(cards.weights @ np.exp(cards.features @ clicks + (np.log(2) - clicks[ROWS["appeal"]]) * appeal))

    return serving._replace(clicks=weights, level=serving.level + float(np.log(total(serving.clicks) / total(weights))))
