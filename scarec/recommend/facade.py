"""From a request to a list: propose, admit, score, show, and fill up."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from scarec.recommend.exploration import Exploration
from scarec.recommend.gate import Gate, is_public
from scarec.recommend.query import Query
from scarec.recommend.registry import Registry
from scarec.recommend.request import Reader, Request
from scarec.recommend.strategy import Strategy
from scarec.records import Article
from scarec.settings import from_environment
from scarec.signals.arrays import Slots
from scarec.signals.snapshot import Snapshot

DEFAULT, UNTRAINED, CHEAP = "ranker", "next", "popular"
CASCADE_DEPTH = 100


class Answer(Struct, gc=False):
    strategy: str  # the one that served
    articles: list[Article]
    scores: list[float]
    reasons: list[str]
    degraded: bool = False
    placement: str | None = None
    variant: str | None = None


class Facade:
    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        self.registry = Registry(environment)
        self.exploration = from_environment(Exploration, "exploration", environment)

    def recommend(self, query: Query, reader: Reader, snapshot: Snapshot, now: int, degraded: bool = False) -> Answer:
        request = Request.of(query, reader, snapshot, now)
        name, strategy = self._choose(request, degraded)
        gate = Gate(request)
        answer = Answer(name, gate.shown, [], [], degraded)

        candidates = self.candidates(request, gate, strategy, degraded)
        scores = strategy.score(request, candidates)
        order = (-scores).argsort(kind="stable")
        best = order[gate.show(candidates[order])]
        answer.scores += scores[best].tolist()
        answer.reasons += strategy.explain(request, candidates[best])
        if gate.room:
            self._fill(request, gate, answer)
        if query.strategy in (None, DEFAULT) and (unproven := self.exploration.propose(request)):
            gate.reopen(np.delete(candidates, best))
            if gate.replace_last(gate.admit([unproven], 1)):
                answer.scores[-1], answer.reasons[-1] = 0.0, "Just in"
        return answer

    def candidates(self, request: Request, gate: Gate, strategy: Strategy, degraded: bool = False) -> Slots:
        query = request.query
        if query.candidates is None or degraded:
            return gate.admit(strategy.propose(request), query.limit + 5)
        source = self._ready(self.registry.get(query.candidates, query.aggregate, "candidates"), request)
        depth = max(CASCADE_DEPTH, query.limit)
        proposed = gate.admit(source.propose(request), depth)
        return proposed[(-source.score(request, proposed)).argsort(kind="stable")]

    def rank(self, query: Query, reader: Reader, snapshot: Snapshot, now: int, given: Sequence[Article]) -> Answer:
        """Reorders the caller's own articles. Those that are not live keep their order, after the others."""
        request = Request.of(query, reader, snapshot, now)
        name, strategy = self._choose(request, False)
        public = [article for article in given if is_public(article, snapshot, now)]
        live = [article for article in public if snapshot.live.get(article.id)]
        rest = [article for article in public if not snapshot.live.get(article.id)]
        slots = np.array([snapshot.live.slot(article.id) for article in live], np.int32)
        scores = strategy.score(request, slots)
        order = (-scores).argsort(kind="stable")
        return Answer(
            name,
            [live[place] for place in order] + rest,
            scores[order].tolist() + [0.0] * len(rest),
            strategy.explain(request, slots[order]) + ["Also in this list"] * len(rest),
        )

    def _choose(self, request: Request, degraded: bool) -> tuple[str, Strategy]:
        name = request.query.strategy or DEFAULT
        strategy = self.registry.get(name, request.query.aggregate)
        if degraded and name != "recent":
            return CHEAP, self.registry.get(CHEAP)
        return (name, strategy) if strategy.ready(request.snapshot) else (UNTRAINED, self.registry.get(UNTRAINED))

    def _ready(self, strategy: Strategy, request: Request) -> Strategy:
        return strategy if strategy.ready(request.snapshot) else self.registry.get(UNTRAINED)

    def _fill(self, request: Request, gate: Gate, answer: Answer) -> None:
        """Takes the newest articles, first from the request's segment, until the list is full or none is left."""
        recent = self.registry.get("recent")
        for proposal in recent.propose(request):
            depth = gate.room
            while gate.room and len(slots := gate.admit([proposal], depth)):
                shown = slots[gate.show(slots)]
                answer.scores += [0.0] * len(shown)
                answer.reasons += recent.explain(request, shown)
                depth *= 4
