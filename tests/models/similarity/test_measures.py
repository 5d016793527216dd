import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial import distance

from scarec.models.similarity.measures import NAMES, Measure, log_tail
from scarec.models.similarity.neighbours import all_neighbours, neighbours_of
from scarec.models.similarity.shared_reads import History, Search, SharedReads, mean_ratings
from tests.models.similarity.planted import sparse


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.data(), st.integers(1, 60) | st.integers(1, 5_000_000))
def test_p_values_agree_with_scipy(data, population):
    first, second = (data.draw(st.integers(0, min(population, 3000))) for _ in range(2))
    shared = data.draw(st.integers(max(0, first + second - population), min(first, second)))
    expected = stats.hypergeom.logsf(shared - 1, population, first, second)
    assert log_tail(shared, first, second, population) == pytest.approx(expected, rel=1e-7, abs=1e-6)


def test_p_values_stay_ordered_where_they_underflow():
    logs = np.array([log_tail(shared, 20_000, 30_000, 1_000_000) for shared in range(5000, 20_001, 50)])
    assert not np.exp(logs).any()
    assert np.isfinite(logs).all() and (np.diff(logs) < 0).all()


def test_neighbours_stay_ordered_where_p_underflows():
    reads = np.full((4, 20_000), np.nan)
    for article, shared in enumerate((2000, 1500, 1900, 1700)):
        reads[article, 2000 - shared : 4000 - shared] = 1
    assert all_neighbours(sparse(reads), Measure().test(20_000, False), 3).row(0)[0].tolist() == [2, 3, 1]


def test_distance_follows_the_formula():
    p, measure = 1e-7, Measure(alpha=0.01, beta1=0.2, beta2=0.05)
    strength, rho = np.float32([math.log(0.01 / p)]), 0.2 + (p / 0.01) ** 0.05
    assert measure.distance(strength) == pytest.approx(rho)
    assert measure.similarity(strength) == pytest.approx(math.exp(-rho))


def by_definition(name, x, y, rated):
    a, b = ~np.isnan(x), ~np.isnan(y)
    table = [[sum(a & b), sum(a & ~b)], [sum(~a & b), sum(~a & ~b)]]
    x, y = (x[a & b], y[a & b]) if rated else (a * 1.0, b * 1.0)
    if table[0][0] < 2:
        return 0
    match name:
        case "significance":
            return math.log(0.2 / stats.fisher_exact(table, alternative="greater").pvalue)
        case "jaccard":
            return 1 - distance.jaccard(a, b)
        case "log-likelihood":
            ratio = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
            return ratio if a.mean() * b.mean() < (a & b).mean() else 0
        case "pearson":
            return np.corrcoef(x, y)[0, 1] if x.std() and y.std() else 0
        case "cosine":
            return 1 - distance.cosine(x, y)
    return 1 / (1 + (distance.euclidean if name == "euclidean" else distance.cityblock)(x, y))


@pytest.mark.parametrize("rated", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_sparse_measures_equal_their_dense_definitions(name, rated):
    random = np.random.default_rng(1)
    matrix = np.where(random.random((12, 30)) < 0.4, random.integers(0, 6, (12, 30)) + 0.5 if rated else 1, np.nan)
    pairs = [
        [by_definition(name, x, y, rated) if x is not y else 0 for y in rows] for rows in [list(matrix)] for x in rows
    ]
    expected, rows, test = np.maximum(pairs, 0), sparse(matrix), Measure(name, alpha=0.2).test(30, rated)
    assert expected.any()
    assert all_neighbours(rows, test, 12).matrix(12).toarray() == pytest.approx(expected, abs=1e-5)
    for row in range(12):
        others, strengths = neighbours_of(
            *rows.row(row), rows, rows.transposed(30), test, but=row, count=12, effort=999
        )
        assert np.bincount(others, strengths, 12) == pytest.approx(expected[row], abs=1e-5)


def test_ratings_are_averaged_over_the_neighbours_who_rated():
    ratings = sparse([[10, 9, np.nan, np.nan], [8.5, 7.5, 5, np.nan], [np.nan, 6.5, 9, np.nan]])
    votes = mean_ratings(ratings, np.int32([0, 1, 2]), np.float32([0.95, 0.80, 0.25]), 4, doubt=0)
    assert votes == pytest.approx([9.31, 8.09, 5.95, np.nan], abs=0.005, nan_ok=True)


def test_a_harsh_neighbours_best_outweighs_a_kind_neighbours_worst():
    harsh, kind = [1, 2] * 10 + [3, np.nan], [4, 5] * 10 + [np.nan, 3.5]
    shared = SharedReads(Measure(), sparse(np.full((22, 22), np.nan)), sparse([harsh, kind]), True, Measure("pearson"))
    *_, best, worst = shared.by_readers(History(np.int32(range(20)), np.float32([2.5, 3.5] * 10)), Search())
    assert best > 3 > worst


def test_a_correlation_of_few_ratings_is_shrunk():
    near = all_neighbours(sparse([[1, 2, 3], [2, 3, 4]]), Measure("pearson", shrinkage=9).test(3, True), 1)
    assert near.values == pytest.approx([0.25, 0.25])


def test_reads_are_averaged_over_all_neighbours():
    shared = SharedReads(Measure(), sparse(np.full((2, 2), np.nan)), sparse([[1, 1], [1, np.nan]]), False, Measure())
    assert shared.votes(np.int32([0, 1]), np.float32([0.25, 0.75])) == pytest.approx([1, 0.25])


def test_a_rating_of_zero_is_a_rating():
    assert sparse([[0, 3], [0, np.nan]]).transposed(2).row(0)[1].tolist() == [0, 0]
