"""Fits the ranker by replaying the archive, and lets it serve only if it beats what serves on the latest hours."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated, ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from scarec.models.fitted import FittedModel, pack_texts, unpack_texts
from scarec.models.network import Network
from scarec.recommend.evidence import Evidence
from scarec.recommend.features import ADVISER_ROWS, advisers
from scarec.recommend.gate import Gate
from scarec.recommend.request import Request
from scarec.recommend.strategies import ranker
from scarec.recommend.strategies.next import Next
from scarec.recommend.strategy import Strategy
from scarec.settings import Positive
from scarec.storage.archive.tables import Table
from scarec.training import listnet
from scarec.training.listnet import Case
from scarec.training.ranking_cases import case_of, choose_moments, context_names, requests
from scarec.training.recording import Recording
from scarec.training.replay import Replay
from scarec.training.trainer import Declined, Enough, Every, TooLittleData, Trainer, Window
from scarec.training.training_set import TrainingSet

MIN_LISTS = 200
WARM_UP = 0.03  # the share of the log that only fills the counters
HELD_OUT, MAX_HELD_OUT = 0.15, 6000  # the latest lists
HELPS = 0.01  # in held-out loss: what an adviser must gain to be worth its time in every request
TOP = 10


@dataclass(frozen=True)
class Ranker(Trainer):
    tables: ClassVar[tuple[Table, ...]] = ("impressions", "articles")

    every: Every = timedelta(hours=12)
    window: Window = timedelta(days=3)
    enough: Enough = 5000
    lists: Annotated[Positive, "The most lists that a first fit learns from. A later fit takes a quarter."] = 120_000
    max_reads: Annotated[Positive, "Of a larger window, only so many of the newest reads are replayed."] = 3_000_000
    epochs: Annotated[Positive, "How often a fit goes through its lists."] = 5
    seed: Annotated[int, "The seed of a fit's random choices."] = 0

    def fit(self, data: TrainingSet) -> FittedModel:
        with threadpool_limits(1):  # the matrices are small
            return self._fit(data, np.random.default_rng(self.seed))

    def _fit(self, data: TrainingSet, random: np.random.Generator) -> FittedModel:
        data.progress(0, "loading the log")
        recording = Recording.of(self._newest(data))
        evidence = Evidence(context_names(recording), _advisers(data, recording))
        serving, first = data.models.get(ranker.MODEL), int(len(recording.reads) * WARM_UP)
        goes_on = serving and tuple(unpack_texts(serving.arrays["context_names"])) == evidence.context_names
        goes_on = goes_on and serving and serving.manifest.metrics["lists"] >= self.lists // 4
        moments = choose_moments(recording, first, self.lists // 4 if goes_on else self.lists, random)
        split = len(moments) - min(MAX_HELD_OUT, int(len(moments) * HELD_OUT))

        replay, incumbent = Replay(recording), ranker.Ranker() if serving else data.settings.of(Next, "next")
        replay.snapshot.set_model(ranker.MODEL, serving)
        needed = {"clusters", *(feature.model for feature in advisers().values())} - {ranker.MODEL}
        models = {name: model for name, model in data.models.items() if name in needed}
        training, held_out, places = [], [], []  # type: list[Case], list[Case], list[int]
        for n, (request, target) in enumerate(requests(replay, moments, models, random)):
            if case := case_of(request, target, evidence, random if n < split else None):
                (training if n < split else held_out).append(case)
            if n >= split:
                places.append(_place(incumbent, request, target))
            if n % 1000 == 0:
                data.progress(0.05 + 0.65 * n / len(moments), "replaying")
        if len(training) < MIN_LISTS or not held_out:
            raise TooLittleData(f"{data.span()} gives {len(training)} lists to learn from; {MIN_LISTS} are needed")

        start = Network.of(serving) if serving and goes_on else None
        network = listnet.fit(
            training, start, self.epochs, random, lambda done: data.progress(0.7 + 0.3 * done, "fitting")
        )
        network, helpful = _without_idle_advisers(network, evidence.advisers, held_out)
        loss, new_places = listnet.assess(network, held_out)
        metrics = {"loss": loss, "candidate_recall": len(held_out) / len(places)}
        metrics["lists"] = len(training) + (serving.manifest.metrics["lists"] if serving and goes_on else 0)
        metrics |= _quality("", new_places.tolist(), len(places)) | _quality("serving_", places, len(places))
        metrics |= {f"uses_{name}": float(name in helpful) for name in evidence.advisers}
        if metrics["mrr"] < metrics["serving_mrr"]:
            rival = "the serving version" if serving else "`next`"
            raise Declined(
                f"Its held-out MRR is {metrics['mrr']:.4f}, against {metrics['serving_mrr']:.4f} for {rival}",
                metrics,
            )
        names = {"context_names": pack_texts(evidence.context_names), "advisers": pack_texts(helpful)}
        return data.fitted(ranker.MODEL, network._asdict() | names, metrics)

    def _newest(self, data: TrainingSet) -> TrainingSet:
        with data.sql() as db:
            newest = f'SELECT "at" FROM impressions ORDER BY "at" DESC LIMIT {self.max_reads}'
            [(since, count)] = db.sql(f'SELECT min("at"), count(*) FROM ({newest})').fetchall()
        if count < MIN_LISTS:
            raise TooLittleData(f"{data.span()} has {count} impressions; at least {MIN_LISTS} are needed")
        return replace(data, since=since) if count == self.max_reads else data


def _advisers(data: TrainingSet, recording: Recording) -> tuple[str, ...]:
    """Those that need no model, or one that was fitted early enough to leave a tenth of the log unseen."""
    cut = recording.reads.at[len(recording.reads) * 9 // 10]
    early = {None, *(name for name, model in data.models.items() if model.manifest.data_until < cut)}
    return tuple(name for name, feature in advisers().items() if feature.model in early)


def _without_idle_advisers(net: Network, tried: tuple[str, ...], cases: list[Case]) -> tuple[Network, list[str]]:
    helpful = []
    for name, row in ADVISER_ROWS.items():
        without = net._replace(first=net.first.copy(), direct=net.direct.copy())
        without.first[:, row] = without.direct[row] = 0
        if name in tried and listnet.assess(without, cases)[0] > listnet.assess(net, cases)[0] + HELPS:
            helpful.append(name)
        else:
            net = without
    return net, helpful


def _place(strategy: Strategy, request: Request, target: int) -> int:
    """Where the strategy puts the target, from 1; 0 if nowhere."""
    slots = Gate(request).admit(strategy.propose(request), TOP)
    order = slots[(-strategy.score(request, slots)).argsort(kind="stable")].tolist()
    return order.index(target) + 1 if target in order else 0


def _quality(prefix: str, places: list[int], lists: int) -> dict[str, float]:
    hits = [place for place in places if 0 < place <= TOP]
    return {f"{prefix}hit_rate": len(hits) / lists, f"{prefix}mrr": sum(1 / place for place in hits) / lists}
