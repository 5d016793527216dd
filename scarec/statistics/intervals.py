"""Intervals for click-through rates. One reader's lists are alike, so the reader is the unit, not the list."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import chdtrc, stdtrit

CONFIDENCE = 0.95
MIN_CLICKERS = 10  # with fewer readers who clicked, the normal approximation covers too seldom


class Interval(NamedTuple):
    low: float
    high: float


class Sample(NamedTuple):
    """Sums over the readers of a variant, each with their own numbers of lists and clicks."""

    readers: int = 0
    clickers: int = 0
    lists: int = 0
    clicks: int = 0
    lists_squared: float = 0
    clicks_squared: float = 0
    products: float = 0

    @property
    def rate(self) -> float | None:
        return self.clicks / self.lists if self.lists else None

    @property
    def log_variance(self) -> float:
        """Of log(rate), by the delta method: n/(n − 1) · Σ (clicks − rate · lists)² / (Σ clicks)²."""
        rate = self.clicks / self.lists
        residuals = self.clicks_squared - 2 * rate * self.products + rate**2 * self.lists_squared
        return max(residuals, 0) * self.readers / (self.readers - 1) / self.clicks**2


def rate_interval(sample: Sample) -> Interval | None:
    if sample.clickers < MIN_CLICKERS:
        return None
    return _around(sample.clicks / sample.lists, sample.log_variance, sample.clickers - 1, 1 - CONFIDENCE)


def lift_interval(sample: Sample, control: Sample, comparisons: int = 1) -> Interval | None:
    """Of rate / control's rate − 1. The intervals of all `comparisons` hold together (Bonferroni)."""
    if (clickers := min(sample.clickers, control.clickers)) < MIN_CLICKERS:
        return None
    ratio = sample.clicks / sample.lists / (control.clicks / control.lists)
    variance = sample.log_variance + control.log_variance
    low, high = _around(ratio, variance, clickers - 1, (1 - CONFIDENCE) / comparisons)
    return Interval(low - 1, high - 1)


def split_p(readers: Sequence[int], shares: Sequence[float]) -> float | None:
    """How likely a fair split is to be this far from its shares (Pearson's χ²)."""
    expected = [sum(readers) * share for share in shares]
    if min(expected) < 5:
        return None
    distance = sum((got - due) ** 2 / due for got, due in zip(readers, expected, strict=True))
    return float(chdtrc(len(readers) - 1, distance))


def _around(estimate: float, log_variance: float, freedom: int, error_rate: float) -> Interval:
    factor = math.exp(stdtrit(freedom, 1 - error_rate / 2) * math.sqrt(log_variance))
    return Interval(estimate / factor, estimate * factor)
