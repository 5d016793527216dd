"""Replays a log in time order, retrains on schedule, and notes what each contender would have shown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from scarec.evaluation.contenders import Contender
from scarec.models.fitted import FittedModel
from scarec.signals.reads import Indices
from scarec.signals.snapshot import Snapshot
from scarec.signals.text.analysis import Analyser
from scarec.times import HOUR, format_time, millis
from scarec.training.recording import Moment, Recording
from scarec.training.replay import Replay
from scarec.training.trainer import Declined, TooLittleData, Trainer
from scarec.training.training_set import TrainingSet


@dataclass(frozen=True)
class Plan:
    k: int = 10
    cases: int = 10_000  # at most, of each task
    warm_up: int | None = None  # the time that only fills counters and trains models; by default a third of the log
    retrain: int | None = None  # by default each model's own schedule; 0 for never

    def start(self, recording: Recording) -> int:
        first, last = recording.reads.at[[0, -1]].tolist()
        return int(first + ((last - first) // 3 if self.warm_up is None else self.warm_up))


@dataclass
class Lists:
    """One contender's answers, a row for each moment."""

    articles: NDArray[np.int32]  # into the trial's ids; -1 in an empty slot
    ages: NDArray[np.float32]  # hours
    untrained: int = 0  # lists that `next` gave in its stead


@dataclass
class Trial:
    recording: Recording
    moments: list[Moment]
    ids: list[str]  # of the articles that were read or shown
    lists: dict[Contender, Lists]
    notes: list[str]  # on fits that failed


def scored_moments(recording: Recording, plan: Plan) -> list[Moment]:
    """Evenly spaced, of both tasks."""

    def spaced(count: int) -> Indices:
        return np.linspace(0, count - 1, min(plan.cases, count)).astype(np.int64)

    first = int(recording.reads.at.searchsorted(plan.start(recording)))
    return recording.moments(first, lambda read_next, for_you: (spaced(read_next), spaced(for_you)))


@dataclass
class _Schedule:
    """The versions of one model. Contenders that train it with the same settings share them."""

    name: str
    trainer: Trainer
    due: float = 0
    versions: list[FittedModel] = field(default_factory=list)
    trouble: str | None = None

    def train(self, data: TrainingSet, now: int, every: int | None, others: dict[str, FittedModel]) -> None:
        every = millis(self.trainer.every) if every is None else every
        self.due = now + every if every else np.inf
        models = others | ({self.name: self.versions[-1]} if self.versions else {})
        since = max(data.since, now - millis(self.trainer.window))
        try:
            # Reads in the same millisecond may come after the moment, so the fit ends one earlier.
            self.versions.append(self.trainer.fit(replace(data, now=now - 1, since=since, models=models)))
        except (TooLittleData, Declined) as error:
            if not self.versions:
                self.trouble = f"No {self.name} model at {format_time(now)}: {error}"


class _Runner:
    def __init__(self, contender: Contender, schedules: list[_Schedule], replay: Replay, moments: int, k: int) -> None:
        self.contender, self.schedules = contender, schedules
        self.snapshot = Snapshot(replay.snapshot.signals)
        self.lists = Lists(np.full((moments, k), -1, np.int32), np.zeros((moments, k), np.float32))
        self._facade, self._overrides = contender.facade(), contender.overrides() | {"limit": k}

    def take_models(self) -> None:
        for schedule in self.schedules:
            model = schedule.versions[-1 if self.contender.retrained else 0] if schedule.versions else None
            if model is not self.snapshot.models.get(schedule.name):
                self.snapshot.set_model(schedule.name, model)

    def answer(self, row: int, recording: Recording, moment: Moment, now: int, numbers: dict[str, int]) -> None:
        self.snapshot.notice_changes()
        query, live = structs.replace(recording.query(moment), **self._overrides), self.snapshot.live
        answer = self._facade.recommend(query, recording.reader(moment), self.snapshot, now)
        ids = [article.id for article in answer.articles]
        self.lists.articles[row, : len(ids)] = [numbers.setdefault(id, len(numbers)) for id in ids]
        self.lists.ages[row, : len(ids)] = (now - live.facts["born"][[live.slot(id) for id in ids]]) / HOUR
        self.lists.untrained += answer.strategy != query.strategy


def run_trial(
    data: TrainingSet,
    contenders: Sequence[Contender],
    plan: Plan,
    analyser: Analyser | None = None,
    progress: Callable[[float, str], None] = lambda done, step: None,
) -> Trial:
    progress(0, "loading the log")
    recording = Recording.of(data)
    moments, replay = scored_moments(recording, plan), Replay(recording, analyser)
    schedules: dict[Trainer, _Schedule] = {}
    runners = []
    for contender in contenders:
        own = [
            schedules.setdefault(trainer, _Schedule(name, trainer)) for name, trainer in contender.trainers().items()
        ]
        runners.append(_Runner(contender, own, replay, len(moments), plan.k))

    numbers = {id: number for number, id in enumerate(recording.ids)}
    for row, moment in enumerate(moments):
        now = replay.advance_to(moment)
        for runner in runners:
            for schedule in runner.schedules:
                if schedule.due <= now:
                    progress(row / len(moments), f"training {schedule.name}")
                    others = {s.name: s.versions[-1] for s in runner.schedules if s.versions}
                    schedule.train(data, now, plan.retrain, others)
                    if schedule.name == "clusters" and schedule.versions:  # reads are counted by cluster
                        replay.snapshot.set_model("clusters", schedule.versions[-1])
            runner.take_models()
            runner.answer(row, recording, moment, now, numbers)
        if row % 100 == 0:
            progress(row / len(moments), "replaying")
    notes = [schedule.trouble for schedule in schedules.values() if schedule.trouble]
    return Trial(recording, moments, list(numbers), {runner.contender: runner.lists for runner in runners}, notes)
