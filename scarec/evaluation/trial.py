"""Replays a log in time order, retrains on schedule, and notes what each contender would have shown."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from scarec.evaluation.contenders import Contender
from scarec.evaluation.schedule import Schedule
from scarec.signals.reads import Indices
from scarec.signals.snapshot import Snapshot
from scarec.signals.text.analysis import Analyser
from scarec.times import HOUR
from scarec.training.recording import Moment, Recording
from scarec.training.replay import Replay
from scarec.training.trainer import Trainer
from scarec.training.training_set import Progress, TrainingSet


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
    ids: dict[str, int]  # numbers the articles that were read or shown
    lists: dict[Contender, Lists] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # on fits that failed or were put off


def scored_moments(recording: Recording, plan: Plan) -> list[Moment]:
    """Evenly spaced, of both tasks."""

    def spaced(count: int) -> Indices:
        return np.linspace(0, count - 1, min(plan.cases, count)).astype(np.int64)

    first = int(recording.reads.at.searchsorted(plan.start(recording)))
    return recording.moments(first, lambda read_next, for_you: (spaced(read_next), spaced(for_you)))


class _Runner:
    def __init__(self, contender: Contender, schedules: list[Schedule], replay: Replay, moments: int, k: int) -> None:
        self.contender, self.schedules = contender, schedules
        self.snapshot = Snapshot(replay.snapshot.signals)
        self.lists = Lists(np.full((moments, k), -1, np.int32), np.zeros((moments, k), np.float32))
        self._facade, self._overrides = contender.facade(), contender.overrides() | {"limit": k}

    def take_models(self) -> None:
        for schedule in self.schedules:
            model = schedule.latest if self.contender.retrained else schedule.first
            if model is not self.snapshot.models.get(schedule.name):
                self.snapshot.set_model(schedule.name, model)

    def answer(self, trial: Trial, row: int, now: int) -> None:
        recording, moment = trial.recording, trial.moments[row]
        self.snapshot.notice_changes()
        query, live = structs.replace(recording.query(moment), **self._overrides), self.snapshot.live
        answer = self._facade.recommend(query, recording.reader(moment), self.snapshot, now)
        ids = [article.id for article in answer.articles]
        self.lists.articles[row, : len(ids)] = [trial.ids.setdefault(id, len(trial.ids)) for id in ids]
        self.lists.ages[row, : len(ids)] = (now - live.facts["born"][[live.slot(id) for id in ids]]) / HOUR
        self.lists.untrained += answer.strategy != query.strategy


def run_trial(
    data: TrainingSet,
    contenders: Sequence[Contender],
    plan: Plan,
    analyser: Analyser | None = None,
    progress: Progress = lambda done, step: None,
) -> Trial:
    progress(0, "loading the log")
    recording = Recording.of(data)
    trial = Trial(recording, scored_moments(recording, plan), {id: n for n, id in enumerate(recording.ids)})
    # Reads are counted by cluster, so only contenders with the same clusters can share a replay.
    for settings in dict.fromkeys(contender.cluster_settings for contender in contenders):
        alike = [contender for contender in contenders if contender.cluster_settings == settings]
        _play(trial, Replay(recording, analyser), alike, data, plan, progress)
    return trial


def _play(
    trial: Trial, replay: Replay, contenders: Sequence[Contender], data: TrainingSet, plan: Plan, progress: Progress
) -> None:
    schedules: dict[Trainer, Schedule] = {}
    runners = []
    for contender in contenders:
        own = [schedules.setdefault(t, Schedule(name, t, plan.retrain)) for name, t in contender.trainers().items()]
        runners.append(_Runner(contender, own, replay, len(trial.moments), plan.k))

    for row, moment in enumerate(trial.moments):
        now = replay.advance_to(moment)
        for runner in runners:
            for schedule in runner.schedules:
                if schedule.is_due(now, replay.folded):
                    progress(row / len(trial.moments), f"training {schedule.name}")
                    others = {s.name: s.latest for s in runner.schedules if s.latest}
                    schedule.train(data, now, others, replay)
            runner.take_models()
            runner.answer(trial, row, now)
        if row % 100 == 0:
            progress(row / len(trial.moments), "replaying")
    trial.lists |= {runner.contender: runner.lists for runner in runners}
    trial.notes += [note for schedule in schedules.values() for note in schedule.notes.values()]
