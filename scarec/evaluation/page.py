"""A report as one self-contained page with plots."""

from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import jinja2

from scarec.evaluation.metrics import Estimate, Interval
from scarec.evaluation.report import TASKS, Evaluation, Result
from scarec.evaluation.tables import OBSERVED, click_tables, rating_tables, task_tables

COLOURS = ("#2563eb", "#dc6803", "#059669", "#9333ea", "#db2777", "#0891b2", "#a16207", "#64748b")


class Series(NamedTuple):
    label: str
    colour: str
    points: Sequence[Estimate | Interval]
    dashed: bool = False


class Plot(NamedTuple):
    title: str
    ticks: list[str]  # along the horizontal axis; none for bars
    series: list[Series]

    @property
    def range(self) -> tuple[float, float]:
        points = [point for series in self.series for point in series.points]
        low = min(point.low for point in points) if self.ticks else 0
        return max(low, 0), max(point.high for point in points) * 1.02 + 1e-6


def _colour(report: Evaluation, strategy: str) -> str:
    labels = list(dict.fromkeys([*(result.strategy for result in report.results), strategy]))
    return COLOURS[labels.index(strategy) % len(COLOURS)]


def _click_plots(report: Evaluation) -> list[Plot]:
    if not (found := report.click_through):
        return []
    bars = [Series(each.strategy, _colour(report, each.strategy), [each.clicks]) for each in found.prospects]
    return [Plot("Clicks for each list seen", [], [Series(OBSERVED, "#98a2b3", [found.observed]), *bars])]


def _plots(report: Evaluation, task: str) -> list[Plot]:
    results = report.of_task(task)
    if not results:
        return []

    def series(result: Result, points: list[Estimate]) -> Series:
        label = result.strategy if result.retrained else f"{result.strategy}, never retrained"
        return Series(label, _colour(report, result.strategy), points, not result.retrained)

    plots = [
        Plot("Hit rate", [], [series(r, [r.overall.hit_rate]) for r in results]),
        Plot("MRR", [], [series(r, [r.overall.mrr]) for r in results]),
        Plot(
            "Hit rate by day",
            list(results[0].by_day),
            [series(r, [f.hit_rate for f in r.by_day.values()]) for r in results],
        ),
    ]
    frozen = [result for result in report.results if result.task == task and not result.retrained]
    if twins := [result for result in results if result.strategy in {twin.strategy for twin in frozen}] + frozen:
        lines = [series(r, [f.hit_rate for f in r.by_hours.values()]) for r in twins]
        plots.append(Plot("Decay: hit rate by hours since the first fit", [f"{h:g}" for h in twins[0].by_hours], lines))
    return plots


def render(report: Evaluation) -> str:
    source = files(__package__).joinpath("page.html").read_text("utf-8")
    sections = [(task, _plots(report, task), list(task_tables(report, task))) for task in TASKS]
    sections.append(("click-through", _click_plots(report), list(click_tables(report))))
    sections.append(("ratings", [], list(rating_tables(report))))
    template: jinja2.Template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    return template.render(report=report, sections=[section for section in sections if section[2]])
