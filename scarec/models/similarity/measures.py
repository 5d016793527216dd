"""How alike two rows are: two articles by their readers, or two readers by their articles.

Each measure gives a strength, which is positive for a similar pair and grows with the likeness. For the significance
test it is log(α / P), so that pairs keep their order where P, and with it the distance, has run out of digits.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel
from scarec.models.similarity.rows import Values

Name = Literal["significance", "cosine", "jaccard", "log-likelihood", "pearson", "euclidean", "manhattan"]
NAMES: tuple[Name, ...] = get_args(Name)
SIGNIFICANCE, COSINE, JACCARD, LOG_LIKELIHOOD, PEARSON, EUCLIDEAN, MANHATTAN = range(len(NAMES))

# What is summed over the columns that two rows share. All but the first count only where both have a rating.
SUMS = 8
SHARED, RATED, X, Y, XX, YY, XY, APART = range(SUMS)


class Test(NamedTuple):
    """A measure as compiled loops take it."""

    measure: int
    log_alpha: float
    min_shared: int
    population: int  # how many columns there are
    rated: bool
    shrinkage: int


@dataclass(frozen=True)
class Measure:
    name: Name = "significance"
    alpha: float = 0.001
    beta1: float = 0.1
    beta2: float = 0.3
    min_shared: int = 2
    shrinkage: int = 0

    def test(self, population: int, rated: bool) -> Test:
        return Test(NAMES.index(self.name), math.log(self.alpha), self.min_shared, population, rated, self.shrinkage)

    def distance(self, strengths: Values) -> Values:
        """ρ, from β₁ for the most similar pairs to β₁ + 1."""
        unlike = np.exp(-self.beta2 * strengths) if self.name == "significance" else 1 - self.similarity(strengths)
        return np.asarray(self.beta1 + unlike, np.float32)

    def similarity(self, strengths: Values) -> Values:
        """K, between 0 and 1."""
        if self.name == "significance":
            return np.exp(-self.distance(strengths))
        return strengths / (1 + strengths) if self.name == "log-likelihood" else strengths


@kernel
def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@kernel
def _log_falling_tail(shared: int, first: int, second: int, population: int) -> float:
    # Past the mean each term is a shrinking multiple of the one before, so few are needed and none overflows.
    term = total = 1.0
    for k in range(shared, min(first, second)):
        term *= (first - k) / (k + 1) * (second - k) / (population - first - second + k + 1)
        total += term
        if term < 1e-17 * total:
            break
    ways = _log_choose(first, shared) + _log_choose(population - first, second - shared)
    return ways - _log_choose(population, second) + math.log(total)


@kernel
def log_tail(shared: int, first: int, second: int, population: int) -> float:
    """log Pr(X ≥ shared), where X is the overlap of two random subsets, of these sizes, of the population."""
    if shared <= max(0, first + second - population):
        return 0.0
    if shared * population > first * second:
        return _log_falling_tail(shared, first, second, population)
    # X < shared says that the second set has more than second - shared members outside the first.
    return math.log1p(-math.exp(_log_falling_tail(second - shared + 1, population - first, second, population)))


@kernel
def _x_log_x(x: int) -> float:
    return x * math.log(x) if x > 0 else 0.0


@kernel
def _log_likelihood(shared: int, first: int, second: int, population: int) -> float:
    neither = population - first - second + shared
    cells = _x_log_x(shared) + _x_log_x(first - shared) + _x_log_x(second - shared) + _x_log_x(neither)
    margins = _x_log_x(first) + _x_log_x(population - first) + _x_log_x(second) + _x_log_x(population - second)
    return 2 * (cells - margins + _x_log_x(population))


@kernel
def add_shared(sums: NDArray[np.float64], pair: int, x: float, y: float) -> None:
    sums[pair, SHARED] += 1
    if not np.isnan(x + y):
        x, y = np.float64(x), np.float64(y)
        sums[pair, RATED] += 1
        sums[pair, X] += x
        sums[pair, Y] += y
        sums[pair, XX] += x * x
        sums[pair, YY] += y * y
        sums[pair, XY] += x * y
        sums[pair, APART] += abs(x - y)


@kernel
def strength(test: Test, sums: NDArray[np.float64], pair: int, first: int, second: int) -> float:
    """Compares two rows of `first` and `second` entries: by the ratings that both have, or as vectors of 0 and 1."""
    shared, population = int(sums[pair, SHARED]), test.population
    if shared < test.min_shared:
        return 0.0
    if test.measure == SIGNIFICANCE:
        return test.log_alpha - log_tail(shared, first, second, population)
    if test.measure == JACCARD:
        return shared / (first + second - shared)
    if test.measure == LOG_LIKELIHOOD:  # the ratio is as great for rows that avoid each other
        return _log_likelihood(shared, first, second, population) if shared * population > first * second else 0.0

    n, x, y, xy = float(population), float(first), float(second), float(shared)
    xx, yy, apart = x, y, x + y - 2 * xy
    if test.rated:
        n, x, y, xy = sums[pair, RATED], sums[pair, X], sums[pair, Y], sums[pair, XY]
        xx, yy, apart = sums[pair, XX], sums[pair, YY], sums[pair, APART]
        if n < test.min_shared:
            return 0.0
    if test.measure == COSINE:
        return xy / math.sqrt(xx * yy) if xy > 0 else 0.0
    if test.measure == PEARSON:
        varies = min(n * xx - x * x, n * yy - y * y) > 1e-12 * n * (xx + yy)
        trust = n / (n + test.shrinkage) if test.rated else 1.0  # a few ratings agree perfectly by chance
        return trust * (n * xy - x * y) / math.sqrt((n * xx - x * x) * (n * yy - y * y)) if varies else 0.0
    return 1 / (1 + (math.sqrt(max(xx + yy - 2 * xy, 0.0)) if test.measure == EUCLIDEAN else apart))
