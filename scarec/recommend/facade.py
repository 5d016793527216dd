"""From a request to a list: propose, admit, score, show, and fill up."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from scarec.recommend.diversity import diversify
from scarec.recommend.draft import Draft
from scarec.recommend.exploration import Exploration
from scarec.recommend.gate import Gate, is_public
from scarec.recommend.newsroom.newsroom import Newsroom
from scarec.recommend.newsroom.policy import Policy
from scarec.recommend.paging import NO_KEYS, next_cursor, read_cursor
from scarec.recommend.query import Query
from scarec.recommend.registry import Registry
from scarec.recommend.request import Reader, Request
from scarec.recommend.strategy import Strategy
from scarec.recommend.weights import Fatigue
from scarec.records import Article
from scarec.settings import Settings
from scarec.signals.arrays import Slots
from scarec.signals.history import article_keys
from scarec.signals.snapshot import Snapshot

DEFAULT, UNTRAINED, CHEAP = "ranker", "next", "popular"
SETTINGS: dict[str, type] = {"exploration": Exploration, "fatigue": Fatigue}
CASCADE_DEPTH = 100
SPARE, DEEP = 5, 50  # candidates beyond the limit: as a rule, and where caps or diversity pass many over


class Answer(Struct, gc=False):
    strategy: str  # the one that served
    articles: list[Article]
    scores: list[float]
    reasons: list[str]
    degraded: bool = False
    placement: str | None = None
    variant: str | None = None
    pinned: list[int] = []  # places, from 0
    cursor: str | None = None


class Facade:
    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings = settings or Settings()
        self.registry = Registry(settings)
        self.exploration, self.fatigue = settings.of(Exploration, "exploration"), settings.of(Fatigue, "fatigue")

    def recommend(
        self,
        query: Query,
        reader: Reader,
        snapshot: Snapshot,
        now: int,
        degraded: bool = False,
        beside: Sequence[str] = (),
    ) -> Answer:
        """`beside` names the articles in other lists of the same page."""
        newsroom = Newsroom.of(snapshot)
        query, variant = newsroom.complete(query)
        policy = newsroom.policy(query.placement, snapshot, now)
        request = Request.of(query, reader, snapshot, now)
        name, strategy = self._choose(request, degraded)
        gate = Gate(request, policy)
        draft = Draft(request, gate)

        earlier = read_cursor(query.cursor) if query.cursor else NO_KEYS
        if beside or len(earlier):
            gate.avoid(snapshot.live.slots(np.concatenate((earlier, article_keys(list(beside))))))
        if policy.pins:
            draft.pin(policy, len(earlier))
        self._select(request, gate, policy, strategy, draft, degraded)
        if draft.pinned:
            draft.place_pins()
        cursor = next_cursor(earlier, gate.shown) if query.cursor and not gate.room else None
        return Answer(
            name, gate.shown, draft.scores, draft.reasons, degraded, query.placement, variant, draft.pinned, cursor
        )

    def candidates(
        self, request: Request, gate: Gate, strategy: Strategy, degraded: bool = False, depth: int = 0
    ) -> Slots:
        query = request.query
        if query.candidates is None or degraded:
            return gate.admit(strategy.propose(request), depth or query.limit + SPARE)
        source = self._ready(self.registry.get(query.candidates, query.aggregate, "candidates"), request)
        proposed = gate.admit(source.propose(request), max(CASCADE_DEPTH, query.limit, depth))
        return proposed[(-source.score(request, proposed)).argsort(kind="stable")]

    def rank(self, query: Query, reader: Reader, snapshot: Snapshot, now: int, given: Sequence[Article]) -> Answer:
        """Reorders the caller's own articles. Those that are not live keep their order, after the others."""
        request = Request.of(query, reader, snapshot, now)
        name, strategy = self._choose(request, False)
        pages: dict[str, Article] = {}
        for article in given:  # a page that is given under two ids keeps the first
            pages.setdefault(article.same_as or article.id, article)
        public = [article for article in pages.values() if is_public(article, snapshot, now)]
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

    def _select(
        self, request: Request, gate: Gate, policy: Policy, strategy: Strategy, draft: Draft, degraded: bool
    ) -> None:
        query, weights = request.query, self.fatigue.weights(request, policy)
        diversity = 0 if degraded else self.settings.diversity if query.diversity is None else query.diversity
        depth = max(weights.depth if weights else 0, query.limit + (DEEP if diversity or policy.caps else SPARE))
        candidates = self.candidates(request, gate, strategy, degraded, depth)
        scores = strategy.score(request, candidates)
        order = diversify(request.snapshot, candidates, scores, diversity, query.limit)
        if weights:
            draft.show_weighted(strategy, candidates[order], scores[order], weights, self.registry.get("recent"))
        else:
            draft.show(strategy, candidates[order], scores[order])
        if gate.room:
            draft.fill(self.registry.get("recent"))
        if query.strategy in (None, DEFAULT) and (unproven := self.exploration.propose(request)):
            draft.explore(unproven, candidates)
