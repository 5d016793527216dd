"""How good lists were, given what their readers went on to read."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]
Numbers = NDArray[np.int32]


class Estimate(Struct, frozen=True):
    value: float
    margin: float | None = None  # half the 95% interval

    @property
    def low(self) -> float:
        return self.value - (self.margin or 0)

    @property
    def high(self) -> float:
        return self.value + (self.margin or 0)


class Interval(Struct, frozen=True):
    """An estimate whose 95% interval may reach further to one side."""

    value: float
    low: float
    high: float


class Figures(Struct, frozen=True):
    cases: int
    hit_rate: Estimate  # of the very next read
    mrr: Estimate
    map: Estimate  # of all the reads in the rest of the visit
    ndcg: Estimate
    precision: Estimate
    readers_with_hit: Estimate
    coverage: Estimate  # articles shown, of those read or shown in the scored period
    novelty: Estimate  # bits: -log2 of a shown article's share of the reads
    age: Estimate  # hours


def estimate(values: Floats, readers: NDArray[np.int64], weights: Floats | None = None) -> Estimate:
    """The mean. One reader's cases are alike, so the interval takes readers as its independent units."""
    mean, groups = float(np.average(values, weights=weights)), np.unique(readers, return_inverse=True)[1]
    residuals = np.bincount(groups, (values - mean) * (1 if weights is None else weights / weights.mean()))
    if (n := len(residuals)) < 2:
        return Estimate(mean)
    return Estimate(mean, float(stdtrit(n - 1, 0.975) * np.sqrt(n / (n - 1) * residuals @ residuals) / len(values)))


@dataclass(frozen=True)
class Outcomes:
    """A row for each case."""

    shown: Numbers  # [case, slot]; -1 in an empty slot
    ages: NDArray[np.float32]
    read: Numbers  # [case, read]: the rest of the visit in order, padded with -2
    readers: NDArray[np.int64]
    popularity: Floats  # each article's reads in the scored period

    def where(self, chosen: NDArray[np.bool_]) -> "Outcomes":
        return Outcomes(self.shown[chosen], self.ages[chosen], self.read[chosen], self.readers[chosen], self.popularity)

    def figures(self) -> Figures:
        k = self.shown.shape[1]
        ranks, filled = np.arange(1, k + 1), self.shown >= 0
        is_next = self.shown == self.read[:, :1]
        relevant = np.zeros_like(is_next)
        for read in self.read.T:
            relevant |= self.shown == read[:, None]
        findable = np.minimum((self.read >= 0).sum(axis=1), k)
        discounts = 1 / np.log2(ranks + 1)
        surprise = -np.log2((self.popularity + 1) / (self.popularity + 1).sum())
        distinct, hits = np.unique(self.shown[filled]), is_next.any(axis=1).astype(float)
        any_hit = np.bincount(np.unique(self.readers, return_inverse=True)[1], hits) > 0

        def per_case(values: Floats) -> Estimate:
            return estimate(values, self.readers)

        def per_slot(values: NDArray[np.floating]) -> Estimate:
            return per_case((values * filled).sum(axis=1) / np.maximum(filled.sum(axis=1), 1))

        return Figures(
            cases=len(hits),
            hit_rate=per_case(hits),
            mrr=per_case(is_next @ (1 / ranks)),
            map=per_case((relevant * relevant.cumsum(axis=1) / ranks).sum(axis=1) / findable),
            ndcg=per_case(relevant @ discounts / discounts.cumsum()[findable - 1]),
            precision=per_case(relevant.mean(axis=1)),
            readers_with_hit=estimate(any_hit.astype(float), np.arange(len(any_hit))),
            coverage=Estimate(len(distinct) / len(np.union1d(distinct, np.flatnonzero(self.popularity)))),
            novelty=per_slot(surprise[self.shown]),
            age=per_slot(self.ages),
        )
