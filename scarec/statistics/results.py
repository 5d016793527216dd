"""How the variants of an experiment compare."""

from collections.abc import Iterator
from typing import NamedTuple

from scarec.recommend.newsroom.experiments import Experiment
from scarec.statistics.click_through import join_outcomes
from scarec.statistics.intervals import Sample, lift_interval, rate_interval, split_p
from scarec.statistics.reports import Results, ResultsReport, VariantResult
from scarec.statistics.source import Source
from scarec.times import MINUTE

SPLIT_ALARM = 0.001  # results are looked at many times, so a usual 0.05 would cry wolf
STAND_IN_ALARM = 0.05

_SAMPLES = """
    WITH readers AS (
        SELECT variant, hash(user) AS reader, count(*) AS lists, sum(len(positions)) AS clicks, count_if(seen) AS seen,
            count_if(len(positions) > 0) AS clicked,
            count_if(strategy <> $strategies[list_position($labels, variant)]) AS stand_ins
        FROM outcomes WHERE list_contains($labels, variant) AND user IS NOT NULL GROUP BY variant, reader
    )
    SELECT variant, sum(seen), sum(clicks), sum(stand_ins), count(*), count_if(clicked > 0), sum(lists), sum(clicked),
        sum(lists * lists), sum(clicked * clicked), sum(lists * clicked)
    FROM readers GROUP BY variant
"""


class _Arm(NamedTuple):
    seen: int = 0
    clicks: int = 0
    stand_ins: int = 0  # lists that another strategy served
    sample: Sample = Sample()  # with one click at most for each list


def results(source: Source, question: Results) -> ResultsReport:
    experiment = question.experiment
    labels = [experiment.label(variant) for variant in experiment.variants]
    until = experiment.stopped_at and experiment.stopped_at + MINUTE
    join_outcomes(source, ["user", "variant", "strategy"], experiment.started_at, until)
    rows = source.rows(_SAMPLES, labels=labels, strategies=[variant.strategy for variant in experiment.variants])
    found = {label: _Arm(seen, clicks, stand_ins, Sample(*sums)) for label, seen, clicks, stand_ins, *sums in rows}
    arms = [found.get(label, _Arm()) for label in labels]
    p = split_p([arm.sample.readers for arm in arms], experiment.shares)
    trusted = p is None or p >= SPLIT_ALARM
    outcomes = [_outcome(experiment, arms, number, trusted) for number in range(len(arms))]
    return ResultsReport(list(_warnings(experiment, arms, trusted)), p, outcomes)


def _outcome(experiment: Experiment, arms: list[_Arm], number: int, trusted: bool) -> VariantResult:
    variant, sample, control = experiment.variants[number], arms[number].sample, arms[0].sample
    rate = rate_interval(sample)
    lift = lift_interval(sample, control, len(arms) - 1) if number else None
    outcome = VariantResult(
        variant=variant.name,
        strategy=variant.strategy,
        share=experiment.shares[number],
        readers=sample.readers,
        served=sample.lists,
        seen=arms[number].seen,
        clicks=arms[number].clicks,
        rate=sample.rate,
        rate_low=rate.low if rate else None,
        rate_high=min(rate.high, 1.0) if rate else None,
        lift=sample.rate / control.rate - 1 if number and control.rate and sample.rate is not None else None,
        lift_low=lift.low if lift else None,
        lift_high=lift.high if lift else None,
        verdict="undecided" if number else "control",
    )
    if trusted and lift and not lift.low <= 0 <= lift.high:
        outcome.verdict = "better" if lift.low > 0 else "worse"
    return outcome


def _warnings(experiment: Experiment, arms: list[_Arm], trusted: bool) -> Iterator[str]:
    if not trusted:
        readers = sum(arm.sample.readers for arm in arms)
        got = " : ".join(f"{arm.sample.readers / readers:.1%}" for arm in arms)
        due = " : ".join(f"{share:.1%}" for share in experiment.shares)
        yield f"The split is off: readers divide {got}, not {due}. A variant loses readers, so there is no verdict."
    for variant, arm in zip(experiment.variants, arms, strict=True):
        if arm.stand_ins > STAND_IN_ALARM * arm.sample.lists:
            yield (
                f"{arm.stand_ins / arm.sample.lists:.0%} of the lists of {variant.name} came from another strategy: "
                f"{variant.strategy} had no trained model, or the service was overloaded."
            )
