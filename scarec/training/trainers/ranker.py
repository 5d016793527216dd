"""Fits the ranker by replaying the archive. Each teacher's weights serve only if they hold on the latest hours."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from scarec.models.fitted import FittedModel, pack_texts
from scarec.models.network import Network
from scarec.models.ratings import LowRatings
from scarec.recommend.evidence import Evidence
from scarec.recommend.features import ADVISER_ROWS, ROWS, advisers
from scarec.recommend.request import Request
from scarec.recommend.strategies import ranker
from scarec.recommend.strategies.ranker import MODEL
from scarec.recommend.weighing import FOR_READS, Weighing, as_weights
from scarec.settings import Positive
from scarec.signals.features import context
from scarec.signals.snapshot import Snapshot
from scarec.storage.archive.tables import Table
from scarec.times import DAY
from scarec.training import click_fit, listnet
from scarec.training.click_fit import Cards
from scarec.training.feedback import shown_lists
from scarec.training.listnet import Case
from scarec.training.ranking_cases import case_of, choose_moments, context_names, requests, requests_for
from scarec.training.recording import Recording
from scarec.training.replay import Replay
from scarec.training.trainer import Declined, Enough, Every, TooLittleData, Trainer, Window
from scarec.training.training_set import TrainingSet

MIN_LISTS, MIN_CLICKS = 200, 100
PLENTY, PLENTY_WITHIN = 300_000, 3 * DAY  # a site with so many reads in so short a time needs no older ones
WARM_UP = 0.03  # the share of the log that only fills the counters
HELD_OUT, MAX_HELD_OUT = 0.15, 6000  # the latest lists
SCARCE = 25_000  # lists
SHARES = 0.25, 0.5, 0.75, 1.0  # of a correction, among which the held-out lists choose
HELPS, CERTAIN = 0.01, 3  # an adviser is worth its time if it gains this in loss, or its click weight is so many errors
SURE_OF_FATIGUE = 0.1  # the greatest error of its weight
TOP = 10


class _Lesson(NamedTuple):
    """What a teacher has made of the weights. It lacks figures if it had too little data."""

    weighing: Weighing
    evidence: Evidence
    metrics: dict[str, float]
    verdict: str | None = None  # why it has left them as they were


@dataclass(frozen=True)
class Ranker(Trainer, LowRatings):
    tables: ClassVar[tuple[Table, ...]] = ("impressions", "articles", "engagements", "lists")

    every: Every = timedelta(hours=12)
    window: Window = timedelta(days=7)
    enough: Enough = 500
    lists: Annotated[Positive, "The most lists that a first fit learns from. A later fit takes a quarter."] = 120_000
    seen_lists: Annotated[Positive, "The most lists whose clicks a fit learns from."] = 40_000
    max_reads: Annotated[Positive, "Of a larger window, only so many of the newest reads are replayed."] = 3_000_000
    epochs: Annotated[Positive, "How often a fit goes through its lists."] = 5
    seed: Annotated[int, "The seed of a fit's random choices."] = 0

    def fit(self, data: TrainingSet) -> FittedModel:
        data.progress(0, "loading the log")
        recording = Recording.of(data := self._newest(data))
        model = data.models.get(MODEL)
        fitted = ranker.Ranker(low_rating=self.low_rating).fitted(Snapshot(models={MODEL: model} if model else {}))
        serving = _Lesson(fitted.weighing, fitted.evidence, model.manifest.metrics if model else {})
        tried = Evidence(context_names(recording), _advisers(data, recording), low_rating=self.low_rating)
        with threadpool_limits(1):  # the matrices are small
            reads = self._from_reads(data, recording, serving, tried, np.random.default_rng(self.seed))
            clicks = self._from_clicks(data, recording, reads, tried.advisers)
        metrics = reads.metrics | clicks.metrics
        if reads.verdict and clicks.verdict:
            reason = f"{reads.verdict}. {clicks.verdict}"
            raise Declined(reason, metrics) if metrics else TooLittleData(reason)
        evidence = clicks.evidence
        metrics |= {f"uses_{name}": float(name in evidence.advisers) for name in tried.advisers}
        names = {"context_names": pack_texts(evidence.context_names), "advisers": pack_texts(evidence.advisers)}
        return data.fitted(MODEL, clicks.weighing.arrays() | names, metrics)

    def _from_reads(
        self, data: TrainingSet, recording: Recording, serving: _Lesson, evidence: Evidence, random: np.random.Generator
    ) -> _Lesson:
        learnt = serving.metrics.get("lists", 0)
        goes_on = serving.evidence.context_names == evidence.context_names and learnt >= self.lists // 4
        first = int(len(recording.reads) * WARM_UP)
        moments = choose_moments(recording, first, self.lists // 4 if goes_on else self.lists, random)
        split = len(moments) - min(MAX_HELD_OUT, int(len(moments) * HELD_OUT))
        if model := data.models.get(MODEL):  # on lists that it has learnt from, the serving version would always win
            known = sum(recording.reads.at[moment.read] <= model.manifest.data_until for moment in moments)
            split = max(split, min(known, len(moments) - MIN_LISTS))
        training, held_out, as_served = [], [], []  # type: list[Case], list[Case], list[Case]
        for n, (request, target) in enumerate(requests(Replay(recording), moments, _others(data), random)):
            if case := case_of(request, target, evidence, random if n < split else None):
                (training if n < split else held_out).append(case)
            if n >= split and (case := case_of(request, target, serving.evidence, None)):
                as_served.append(case)
            if n % 1000 == 0:
                data.progress(0.05 + 0.55 * n / len(moments), "replaying")
        if len(training) < MIN_LISTS or not held_out or not as_served:
            verdict = f"{data.span()} gives {len(training)} lists to learn from; {MIN_LISTS} are needed"
            return serving._replace(metrics={}, verdict=verdict)

        built_in, start = as_weights(FOR_READS), serving.weighing.reads if goes_on else None

        def fitted(cases: list[Case], at: float) -> Network:
            return listnet.fit(
                cases, built_in, start, self.epochs, random, lambda d: data.progress(at + d / 8, "fitting")
            )

        correction = fitted(training, 0.6)
        share = min(SHARES, key=lambda s: listnet.assess(listnet.corrected(built_in, correction, s), held_out)[0])
        helpful = _helpful(listnet.corrected(built_in, correction, share), evidence.advisers, held_out)
        network = _with_only(listnet.corrected(built_in, correction, share), helpful)
        lists = len(moments) - split
        new, old = _quality(network, held_out, lists), _quality(serving.weighing.reads, as_served, lists)
        metrics = {f"serving_{name}": value for name, value in old.items()}
        metrics["candidate_recall"] = len(held_out) / lists
        if new["loss"] >= old["loss"]:
            verdict = f"Its held-out loss is {new['loss']:.4f}, against {old['loss']:.4f} for the weights that serve"
            return serving._replace(metrics=old | {"lists": learnt} | metrics, verdict=verdict)
        metrics = new | {"lists": len(training) + (learnt if goes_on else 0)} | metrics
        if len(training) < SCARCE:  # then the latest lists are too good to leave out
            network = _with_only(listnet.corrected(built_in, fitted(training + held_out, 0.725), share), helpful)
        # The click weights may stay, and must still find what they weigh.
        clicks = serving.weighing.clicks.copy()
        if serving.evidence.context_names != evidence.context_names:
            clicks[[ROWS[name] for name in context.NAMES]] = 0
        used = tuple(name for name, row in ADVISER_ROWS.items() if name in helpful or clicks[row])
        weighing = serving.weighing._replace(reads=network, clicks=clicks)
        return _Lesson(weighing, replace(evidence, advisers=used), metrics)

    def _from_clicks(self, data: TrainingSet, recording: Recording, so_far: _Lesson, tried: tuple[str, ...]) -> _Lesson:
        lists, used = shown_lists(data, self.seen_lists), so_far.evidence.advisers

        def replayed() -> Iterator[Request]:
            for n, request in enumerate(requests_for(data, Replay(recording), lists, _others(data))):
                if n % 1000 == 0:
                    data.progress(0.85 + 0.15 * n / len(lists), "learning from clicks")
                yield request

        cards = Cards.of(lists, replayed(), replace(so_far.evidence, advisers=tuple(dict.fromkeys(used + tried))))
        if len(clicked := np.flatnonzero(cards.clicks)) < MIN_CLICKS:
            verdict = f"Its lists have had {len(clicked)} clicks; it takes {MIN_CLICKS} to learn from them"
            return so_far._replace(metrics={}, verdict=verdict)
        split = clicked[-int(len(clicked) * HELD_OUT)]
        training, held_out = cards.part(slice(split)), cards.part(slice(split, None))
        losses = {leeway: held_out.loss(click_fit.fit(training, leeway)[0]) for leeway in click_fit.LEEWAYS_OF_OTHERS}
        leeway, old = min(losses, key=losses.__getitem__), held_out.loss(so_far.weighing.clicks)
        metrics = {"clicks": round(cards.clicks.sum()), "click_gain": -losses[leeway], "serving_click_gain": -old}
        # The built-in weights have to be beaten. Between two fits that the clicks cannot tell apart, the newer serves.
        is_first = np.array_equal(so_far.weighing.clicks, Weighing.built_in().clicks)
        if losses[leeway] > old + (0 if is_first else 0.5 / np.sqrt(np.count_nonzero(held_out.clicks))):
            return so_far._replace(
                metrics=metrics | {"click_gain": -old}, verdict="It foresees the latest clicks worse"
            )
        weights, covariance = click_fit.fit(cards, leeway)
        errors = np.sqrt(np.diag(covariance))
        used += tuple(
            n for n, row in ADVISER_ROWS.items() if n not in used and abs(weights[row]) > CERTAIN * errors[row]
        )
        weights[[row for name, row in ADVISER_ROWS.items() if name not in used]] = 0
        # At 0 the fixed rule of fatigue holds. What a reader has ignored never rises.
        seen = ROWS["seen"]
        weights[seen] = min(weights[seen], -1e-6) if errors[seen] < SURE_OF_FATIGUE else 0
        weighing = click_fit.levelled(weights, so_far.weighing, held_out)
        return _Lesson(weighing, replace(so_far.evidence, advisers=used), metrics)

    def _newest(self, data: TrainingSet) -> TrainingSet:
        with data.sql() as db:
            times = db.sql(f'SELECT "at" FROM impressions ORDER BY "at" DESC LIMIT {self.max_reads}').fetchnumpy()["at"]
        if len(times) < MIN_LISTS:
            raise TooLittleData(f"{data.span()} has {len(times)} impressions; at least {MIN_LISTS} are needed")
        since = int(times[-1]) if len(times) == self.max_reads else data.since
        if len(times) > PLENTY:
            since = max(since, min(int(times[PLENTY]), data.now - PLENTY_WITHIN))
        return replace(data, since=since)


def _others(data: TrainingSet) -> Mapping[str, FittedModel]:
    needed = {"clusters", *(feature.model for feature in advisers().values())} - {MODEL}
    return {name: model for name, model in data.models.items() if name in needed}


def _advisers(data: TrainingSet, recording: Recording) -> tuple[str, ...]:
    """Those that need no model, or one that was fitted early enough to leave a tenth of the log unseen."""
    cut = recording.reads.at[len(recording.reads) * 9 // 10]
    early = {None, *(name for name, model in data.models.items() if model.manifest.data_until < cut)}
    return tuple(name for name, feature in advisers().items() if feature.model in early)


def _helpful(net: Network, tried: tuple[str, ...], cases: list[Case]) -> tuple[str, ...]:
    kept = tried
    for name in tried:
        others = tuple(other for other in kept if other != name)
        with_it, without = (listnet.assess(_with_only(net, names), cases)[0] for names in (kept, others))
        kept = kept if without > with_it + HELPS else others
    return kept


def _with_only(net: Network, names: tuple[str, ...]) -> Network:
    """Without the other advisers."""
    first, direct = net.first.copy(), net.direct.copy()
    idle = [row for name, row in ADVISER_ROWS.items() if name not in names]
    first[:, idle] = direct[idle] = 0
    return net._replace(first=first, direct=direct)


def _quality(net: Network, cases: list[Case], lists: int) -> dict[str, float]:
    loss, places = listnet.assess(net, cases)
    hits = places[places <= TOP]
    return {"hit_rate": len(hits) / lists, "mrr": float((1 / hits).sum() / lists), "loss": loss}
