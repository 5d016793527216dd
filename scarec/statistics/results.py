"""How the variants of an experiment compare."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from scarec.list_ids import OWN
from scarec.recommend.newsroom.experiments import Experiment
from scarec.records import GOALS, Goal
from scarec.statistics.intervals import Sample, lift_interval, rate_interval, split_p
from scarec.statistics.outcomes import join_outcomes, totals
from scarec.statistics.reports import Results, ResultsReport, VariantResult
from scarec.statistics.source import Source
from scarec.times import MINUTE

SPLIT_ALARM = 0.001  # results are looked at many times, so a usual 0.05 would cry wolf
STAND_IN_ALARM = 0.05
SILENCE_ALARM = 100  # lists


# A unit is a reader, or else a page view, or else one list.
_SAMPLES = f"""
    WITH units AS (
        SELECT variant, user IS NOT NULL AS is_reader, hash(coalesce(user, view, id)) AS unit, count(*) AS lists,
            count_if(seen) AS seen, count_if(strategy <> $strategies[list_position($labels, variant)]) AS stand_ins,
            sum(clicks) AS all_clicks, sum(bounces) AS bounces, sum(value) AS value,
            sum(least(clicks, 1)) AS clicks, sum(seconds) AS seconds, sum(conversions) AS conversions
        FROM (SELECT *, {totals("earned")} FROM outcomes)
        WHERE list_contains($labels, variant) AND (user IS NOT NULL OR $anonymous) GROUP BY variant, is_reader, unit
    )
    SELECT variant, count_if(is_reader), sum(seen), sum(stand_ins), sum(all_clicks)::BIGINT, sum(bounces)::BIGINT,
        sum(value), (count(*), sum(lists), sum(lists * lists)),
        {", ".join(f"(count_if({g} > 0), sum({g}), sum({g} * {g}), sum(lists * {g}))" for g in GOALS)}
    FROM units GROUP BY variant
"""


class _Arm(NamedTuple):
    readers: int = 0
    seen: int = 0
    stand_ins: int = 0  # lists that another strategy served
    clicks: int = 0
    bounces: int = 0
    value: float = 0
    samples: dict[Goal, Sample] = dict.fromkeys(GOALS, Sample())  # that of clicks has one at most for each list

    @classmethod
    def of(cls, row: list[Any]) -> "_Arm":
        sizes, *sums = row[-1 - len(GOALS) :]
        samples = {goal: Sample(*sizes, *each) for goal, each in zip(GOALS, sums, strict=True)}
        return cls._make([*row[: -1 - len(GOALS)], samples])

    @property
    def units(self) -> int:
        return self.samples["clicks"].units

    @property
    def lists(self) -> int:
        return self.samples["clicks"].lists


def results(source: Source, question: Results) -> ResultsReport:
    experiment = question.experiment
    labels = [experiment.label(variant) for variant in experiment.variants]
    until = experiment.stopped_at and experiment.stopped_at + MINUTE
    join_outcomes(source, ["user", "view", "variant"], experiment.started_at, until)
    strategies = [variant.strategy for variant in experiment.variants]
    rows = source.rows(_SAMPLES, labels=labels, strategies=strategies, anonymous=experiment.anonymous)
    found = {label: _Arm.of(row) for label, *row in rows}
    arms = [found.get(label, _Arm()) for label in labels]
    p = split_p([arm.units for arm in arms], experiment.shares)
    trusted = p is None or p >= SPLIT_ALARM
    outcomes = [_outcome(experiment, arms, number, trusted) for number in range(len(arms))]
    return ResultsReport(list(_warnings(experiment, arms, trusted)), p, outcomes, experiment.goal)


def _outcome(experiment: Experiment, arms: list[_Arm], number: int, trusted: bool) -> VariantResult:
    variant, arm = experiment.variants[number], arms[number]
    figures: dict[str, Any] = {}
    for goal in GOALS:
        sample, control = arm.samples[goal], arms[0].samples[goal]
        figures |= _spelt_out("rate" if goal == "clicks" else f"{goal}_rate", sample.rate, rate_interval(sample))
        lift = sample.rate / control.rate - 1 if number and control.rate and sample.rate is not None else None
        interval = lift_interval(sample, control, len(arms) - 1) if number else None
        figures |= _spelt_out(f"{goal}_lift", lift, interval)
        if goal == experiment.goal:
            figures |= _spelt_out("lift", lift, interval)
    outcome = VariantResult(
        variant=variant.name,
        strategy=variant.strategy,
        goal=variant.goal,
        share=experiment.shares[number],
        readers=arm.readers,
        views=arm.units - arm.readers,
        served=arm.lists,
        seen=arm.seen,
        clicks=arm.clicks,
        bounces=arm.bounces,
        seconds=round(arm.samples["seconds"].earned, 1),
        conversions=round(arm.samples["conversions"].earned),
        value=round(arm.value, 6),
        verdict="undecided" if number else "control",
        **figures,
    )
    outcome.rate_high = outcome.rate_high and min(outcome.rate_high, 1.0)
    if trusted and outcome.lift_low is not None and outcome.lift_high is not None:
        outcome.verdict = "better" if outcome.lift_low > 0 else "worse" if outcome.lift_high < 0 else "undecided"
    return outcome


def _spelt_out(name: str, estimate: float | None, interval: tuple[float, float] | None) -> dict[str, float | None]:
    low, high = interval or (None, None)
    return {name: estimate, f"{name}_low": low, f"{name}_high": high}


def _warnings(experiment: Experiment, arms: list[_Arm], trusted: bool) -> Iterator[str]:
    if not trusted:
        units = sum(arm.units for arm in arms)
        got = " : ".join(f"{arm.units / units:.1%}" for arm in arms)
        due = " : ".join(f"{share:.1%}" for share in experiment.shares)
        yield f"The split is off: readers divide {got}, not {due}. A variant loses readers, so there is no verdict."
    for variant, arm in zip(experiment.variants, arms, strict=True):
        if arm.stand_ins > STAND_IN_ALARM * arm.lists:
            yield (
                f"{arm.stand_ins / arm.lists:.0%} of the lists of {variant.name} came from another strategy: "
                f"{variant.strategy} had no trained model, or the service was overloaded."
            )
        if variant.strategy == OWN and arm.lists >= SILENCE_ALARM and not arm.seen:
            yield (
                f"No list of {variant.name} was seen or clicked. Put the portal's own links inside <scarec-list>, "
                "or report them with the id of the empty answer."
            )
