"""A list in the making: what the gate has let through, each article with its score and its reason."""

import numpy as np

from scarec.recommend.gate import Gate
from scarec.recommend.newsroom.policy import Policy
from scarec.recommend.request import Request
from scarec.recommend.strategy import Proposal, Strategy
from scarec.recommend.weights import Weights
from scarec.signals.arrays import Scores, Slots


class Draft:
    def __init__(self, request: Request, gate: Gate) -> None:
        self._request, self._gate = request, gate
        self.scores: list[float] = []
        self.reasons: list[str] = []
        self.pinned: list[int] = []  # places, from 0

    def pin(self, policy: Policy, offset: int) -> None:
        """Shows the pins first, so that caps count them. `offset` articles were on earlier pages."""
        free = 0
        for place, article in policy.pins:
            fits = place >= offset and (place := max(place - offset, free)) < self._request.query.limit
            if fits and self._gate.show(self._gate.admit([Proposal(article)], 1), pinned=True):
                self.pinned.append(place)
                self.scores.append(0.0)
                self.reasons.append("Chosen by the editors")
                free = place + 1

    def show(self, strategy: Strategy, ranked: Slots, scores: Scores) -> None:
        best = self._gate.show(ranked)
        none_skipped = not best or best[-1] == len(best) - 1
        chosen = slice(len(best)) if none_skipped else best  # a slice is much the cheaper
        self.scores += scores[chosen].tolist()
        self.reasons += strategy.explain(self._request, ranked[chosen])

    def show_weighted(
        self, strategy: Strategy, ranked: Slots, scores: Scores, weights: Weights, recent: Strategy
    ) -> None:
        """The newest articles line up behind the strategy's own, so that even a short list has room to sink in."""
        spare = self._gate.admit([*recent.propose(self._request), *weights.proposals], weights.depth)
        lineup = np.concatenate((ranked, spare))
        order = weights.order(lineup)
        best = order[self._gate.show(lineup[order])]
        own = best < len(ranked)
        reasons = iter(strategy.explain(self._request, lineup[best[own]]))
        other_reasons = iter(() if own.all() else recent.explain(self._request, lineup[best[~own]]))
        self.scores += [float(scores[place]) if place < len(ranked) else 0.0 for place in best.tolist()]
        self.reasons += [next(reasons if is_own else other_reasons) for is_own in own.tolist()]

    def fill(self, recent: Strategy) -> None:
        """Takes the newest articles, first from the request's segment, until the list is full or none is left."""
        gate = self._gate
        for proposal in recent.propose(self._request):
            depth = gate.room
            while gate.room and len(slots := gate.admit([proposal], depth)):
                self.show(recent, slots, np.zeros(len(slots)))
                depth *= 4

    def explore(self, unproven: Proposal, candidates: Slots) -> None:
        """Gives the last place to a new article, unless the editors have taken every place."""
        if len(self.pinned) < len(self.scores):
            self._gate.reopen(candidates)
            if self._gate.replace_last(self._gate.admit([unproven], 1)):
                self.scores[-1], self.reasons[-1] = 0.0, "Just in"

    def place_pins(self) -> None:
        """Moves the pins from the head of the list to their places, or as near as a short list allows."""
        articles = self._gate.shown
        others = len(articles) - len(self.pinned)
        self.pinned = [min(place, others + number) for number, place in enumerate(self.pinned)]
        for number, place in reversed(list(enumerate(self.pinned))):
            articles.insert(place, articles.pop(number))
            self.scores.insert(place, self.scores.pop(number))
            self.reasons.insert(place, self.reasons.pop(number))
