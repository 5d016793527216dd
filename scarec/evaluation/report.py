"""A trial's figures: overall, by day, for new and returning readers, and by the age of a model."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from scarec.evaluation.click_through import ENOUGH_SUPPORT, ClickThrough, click_through
from scarec.evaluation.metrics import Figures, Numbers, Outcomes
from scarec.evaluation.ratings import RatingComparison
from scarec.evaluation.trial import Plan, Trial
from scarec.times import DAY, HOUR, format_time
from scarec.training.trainer import TooLittleData

TASKS = {"read next": True, "for you": False}  # whether the list is asked for on an article's page
PERIODS = 8  # that the scored time is cut into, to show decay
_LONGEST_VISIT = 50


class Result(Struct):
    strategy: str
    task: str
    retrained: bool
    overall: Figures
    by_day: dict[str, Figures]  # UTC
    by_reader: dict[str, Figures]  # new: the log has no earlier visit of theirs
    by_hours: dict[float, Figures]  # since the scored period began, at which time the models were first fitted


class Evaluation(Struct):
    k: int
    impressions: int
    scored_from: str
    until: str
    results: list[Result] = []
    click_through: ClickThrough | None = None
    ratings: RatingComparison | None = None
    notes: list[str] = []

    def of_task(self, task: str) -> list[Result]:
        """Best first, without the twins that are kept only to show decay."""
        results = [result for result in self.results if result.task == task and result.retrained]
        return sorted(results, key=lambda result: -result.overall.hit_rate.value)


def summarise(trial: Trial, plan: Plan) -> Evaluation:
    recording, reads = trial.recording, np.array([moment.read for moment in trial.moments], np.int64)
    start = plan.start(recording)
    report = Evaluation(plan.k, len(recording.reads), format_time(start), format_time(int(recording.reads.at[-1])))
    report.notes += trial.notes
    if trial.offers:
        _add_click_through(report, trial)
    if not trial.moments:
        report.notes.append("No read in the scored period can be predicted.")
        return report

    on_article, at = (
        np.array([recording.current(moment) is not None for moment in trial.moments]),
        recording.reads.at[reads],
    )
    readers = np.where(recording.user[reads] < 0, -1 - reads, recording.user[reads])
    period = max(np.ceil((at[-1] + 1 - start) / PERIODS / HOUR), 1)
    days = np.array([format_time(day * DAY)[:10] for day in (at // DAY).tolist()])
    kinds = np.where(_returning(trial, reads), "returning", "new")
    hours = ((at - start) // (period * HOUR) + 0.5) * period
    popularity = np.bincount(recording.article[recording.reads.at >= start], minlength=len(trial.ids)).astype(float)
    rest = _rest_of_visits(trial)

    for contender, lists in trial.lists.items():
        if lists.untrained and contender.retrained:
            report.notes.append(f"{contender.label} had no model for {lists.untrained:,} lists, which `next` gave.")
        for task, wanted in TASKS.items():
            if (chosen := on_article == wanted).any():
                outcomes = Outcomes(lists.articles, lists.ages, rest, readers, popularity).where(chosen)
                groups = (_grouped(outcomes, labels[chosen]) for labels in (days, kinds, hours))
                report.results.append(Result(contender.label, task, contender.retrained, outcomes.figures(), *groups))
    return report


def _add_click_through(report: Evaluation, trial: Trial) -> None:
    try:
        report.click_through = click_through(trial.offers)
    except TooLittleData as error:
        report.notes.append(f"The scored period has too few clicks to estimate click-through. {error}.")
        return
    report.notes += [
        f"The log says too little about the click-through of {prospect.strategy}: it speaks for {prospect.support:.0%} "
        "of its articles, and the rest is a model's guess. An experiment would tell."
        for prospect in report.click_through.prospects
        if prospect.support < ENOUGH_SUPPORT
    ]


def _grouped(outcomes: Outcomes, labels: NDArray[Any]) -> dict[Any, Figures]:
    return {label: outcomes.where(labels == label).figures() for label in np.unique(labels).tolist()}


def _returning(trial: Trial, reads: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether a visit other than the reader's first had begun by each of these reads."""
    recording = trial.recording
    begins = np.zeros(len(recording.histories), np.int64)
    begins[recording.place[recording.arrivals]] = 1
    visits = begins.cumsum()
    return np.asarray(visits[recording.place[reads]] > visits[recording.start[reads]])


def _rest_of_visits(trial: Trial) -> Numbers:
    recording = trial.recording
    columns: list[Numbers] = []
    reads = np.array([recording.target(moment) for moment in trial.moments])
    while (reads >= 0).any() and len(columns) < _LONGEST_VISIT:
        columns.append(np.where(reads >= 0, recording.article[reads], -2))
        reads = np.where(reads >= 0, recording.following[reads], -1)
    return np.stack(columns, axis=1)
