"""Simulated experiments, which are looked at after every 100 lists of each variant."""

import numpy as np
import pytest
from scipy.stats import chisquare

from scarec.recommend.newsroom.experiments import Experiment, Variant
from scarec.records import BOUNCE, LONGEST_READ
from scarec.statistics.intervals import Sample, lift_interval, rate_interval, split_p

RATE, LISTS, LOOK, TRIALS = 0.05, 10_000, 100, 300
GOALS = ["clicks", "seconds", "conversions"]


def earnings(random, goal, lift):
    """A few readers get most of the lists and keep coming back. Readers differ widely in all that they do."""
    count = LISTS // 4
    visits = random.lognormal(0, 1, count)
    readers = random.permutation(np.repeat(np.arange(count), random.multinomial(LISTS, visits / visits.sum())))
    earned = (random.random(LISTS) < random.beta(0.5, 0.5 / RATE / (1 + lift) - 0.5, count)[readers]) * 1.0
    if goal == "seconds":
        seconds = random.lognormal(0, 0.7, count)[readers] * random.lognormal(3, 1.2, LISTS)
        earned *= np.where(seconds < BOUNCE, 0, seconds.clip(max=LONGEST_READ))
    elif goal == "conversions":
        earned *= random.random(LISTS) < 0.1
    return readers, earned


def looks(random, goal="clicks", lift=0):
    readers, earned = earnings(random, goal, lift)
    order = readers.astype(np.int16).argsort(kind="stable")
    first = np.maximum.accumulate(np.where(np.diff(readers[order], prepend=-1), np.arange(LISTS), 0))
    before = earned[order].cumsum() - earned[order]
    n, c = np.empty((2, LISTS))  # each list's reader's lists and earnings until then
    n[order], c[order] = np.arange(LISTS) - first, before - before[first]
    steps = [n == 0, n >= 0, 2 * n + 1, (c < 0.5) & (earned > 0), earned, earned * (2 * c + earned)]
    steps.append((n + 1) * (c + earned) - n * c)
    return [Sample(*sums) for sums in np.reshape(steps, (7, -1, LOOK)).sum(axis=2).cumsum(axis=1).T.tolist()]


def intervals(variant, control, comparisons=1):
    return filter(None, (lift_interval(*pair, comparisons) for pair in zip(variant, control, strict=True)))


def strays(found, truth):
    return any(not low <= truth <= high for low, high in found)


def strays_by_a_single_look(variant, control):
    pairs = [pair for pair in zip(variant, control, strict=True) if lift_interval(*pair)]
    return any(np.log(a.rate / b.rate) ** 2 > 1.96**2 * (a.log_variance + b.log_variance) for a, b in pairs)


@pytest.mark.parametrize("goal", GOALS)
def test_looking_all_the_time_gives_few_false_verdicts_where_intervals_for_one_look_give_many(goal):
    random, false, among_four, naive = np.random.default_rng(1), [], [], []
    for _ in range(TRIALS):
        control, *others = (looks(random, goal) for _ in range(4))
        false.append(strays(intervals(others[0], control), 0))
        among_four.append(any(strays(intervals(other, control, 3), 0) for other in others))
        naive.append(strays_by_a_single_look(others[0], control))
    print(f"{goal}: {np.mean(false):.1%} false, {np.mean(among_four):.1%} with 4 variants, {np.mean(naive):.1%} naive")
    assert np.mean(false) < 0.05 and np.mean(among_four) < 0.05
    assert np.mean(naive) > 0.1


@pytest.mark.parametrize(("goal", "lift"), [("clicks", 0.5), ("seconds", 1), ("conversions", 1.5)])
def test_a_real_difference_is_found_and_its_size_is_covered(goal, lift):
    random = np.random.default_rng(2)
    trials = [list(intervals(looks(random, goal, lift), looks(random, goal))) for _ in range(TRIALS // 3)]
    found = np.mean([any(low > 0 for low, _ in trial) for trial in trials])
    print(f"{goal}: a lift of {lift:.0%} is found in {found:.0%}")
    assert found > 0.8
    assert np.mean([strays(trial, lift) for trial in trials]) <= 0.05


def test_the_rates_interval_keeps_covering_the_true_rate():
    random = np.random.default_rng(3)
    assert np.mean([strays(filter(None, map(rate_interval, looks(random))), RATE) for _ in range(TRIALS)]) < 0.05


def test_one_eager_reader_gives_no_interval():
    eager = Sample(500, 1499, 1000**2 + 499, 1, 900, 900**2, 900_000)
    assert rate_interval(eager) is None
    assert lift_interval(eager, looks(np.random.default_rng(4))[-1]) is None


def test_readers_who_all_did_the_same_leave_some_doubt():
    alike = Sample(*[20] * 7)
    low, high = lift_interval(alike, alike)
    assert low < 0 < high


def test_split_is_judged_by_chi_squared():
    assert split_p([880, 70, 50], [0.9, 0.05, 0.05]) == pytest.approx(chisquare([880, 70, 50], [900, 50, 50]).pvalue)
    assert split_p([3, 0], [0.5, 0.5]) is None


def test_readers_are_split_by_weight_and_afresh_in_each_experiment():
    variants = Variant("a", "next", 3), Variant("b", "recent", 1)
    first, second = (Experiment(id=id, started_at=0, variants=variants) for id in ("one", "two"))
    pairs = [first.assign(str(user)).name + second.assign(str(user)).name for user in range(20_000)]
    counts = [pairs.count(pair) for pair in ("aa", "ab", "ba", "bb")]
    assert split_p(counts, [9 / 16, 3 / 16, 3 / 16, 1 / 16]) > 0.01
