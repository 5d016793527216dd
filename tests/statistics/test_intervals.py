import numpy as np
import pytest
from scipy.stats import chisquare

from scarec.recommend.newsroom.experiments import Experiment, Variant
from scarec.statistics.intervals import Sample, lift_interval, rate_interval, split_p

RATE, TRIALS = 0.05, 2000


def simulated(random, readers, rate=RATE):
    """A few readers get most of the lists, and readers differ widely in how readily they click."""
    lists = np.ceil(random.lognormal(1, 1, readers)).astype(int)
    clicks = random.binomial(lists, random.beta(0.5, 0.5 / rate - 0.5, readers))
    sums = readers, np.count_nonzero(clicks), lists.sum(), clicks.sum(), lists @ lists, clicks @ clicks, lists @ clicks
    return Sample(*map(int, sums))


@pytest.mark.parametrize("readers", [200, 2000])
def test_intervals_per_reader_cover_the_true_rate_where_intervals_per_list_do_not(readers):
    random = np.random.default_rng(1)
    samples = [simulated(random, readers) for _ in range(TRIALS)]
    covered = np.mean([found.low <= RATE <= found.high for found in map(rate_interval, samples) if found])
    per_list = np.mean([abs(s.rate - RATE) <= 1.96 * np.sqrt(s.rate * (1 - s.rate) / s.lists) for s in samples])
    assert 0.925 <= covered <= 0.97
    assert per_list < 0.9


@pytest.mark.parametrize("lift", [0, 0.3])
def test_lift_intervals_cover_the_true_lift(lift):
    random = np.random.default_rng(2)
    pairs = [(simulated(random, 1000, RATE * (1 + lift)), simulated(random, 1000)) for _ in range(TRIALS)]
    assert 0.935 <= np.mean([low <= lift <= high for low, high in (lift_interval(*pair) for pair in pairs)]) <= 0.97


def test_many_equal_variants_raise_a_false_alarm_no_more_often_than_two():
    random = np.random.default_rng(3)
    alarms = 0
    for _ in range(500):
        control, *others = (simulated(random, 1000) for _ in range(6))
        alarms += any(low > 0 or high < 0 for low, high in (lift_interval(other, control, 5) for other in others))
    assert alarms / 500 <= 0.07


def test_one_eager_reader_gives_no_interval():
    eager = Sample(500, 1, 1499, 900, 1000**2 + 499, 900**2, 900_000)
    assert rate_interval(eager) is None
    assert lift_interval(eager, simulated(np.random.default_rng(4), 1000)) is None


def test_split_is_judged_by_chi_squared():
    assert split_p([880, 70, 50], [0.9, 0.05, 0.05]) == pytest.approx(chisquare([880, 70, 50], [900, 50, 50]).pvalue)
    assert split_p([3, 0], [0.5, 0.5]) is None


def test_readers_are_split_by_weight_and_afresh_in_each_experiment():
    variants = Variant("a", "next", 3), Variant("b", "recent", 1)
    first, second = (Experiment(id=id, started_at=0, variants=variants) for id in ("one", "two"))
    pairs = [first.assign(str(user)).name + second.assign(str(user)).name for user in range(20_000)]
    counts = [pairs.count(pair) for pair in ("aa", "ab", "ba", "bb")]
    assert split_p(counts, [9 / 16, 3 / 16, 3 / 16, 1 / 16]) > 0.01
