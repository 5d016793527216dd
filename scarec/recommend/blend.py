"""Several strategies as one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scarec.recommend.query import Aggregate
from scarec.recommend.request import Request
from scarec.recommend.strategy import Proposal, Strategy
from scarec.signals.arrays import Scores, Slots
from scarec.signals.snapshot import Snapshot

DEPTH = 50  # an article that is middling in every list can be the best overall
_COMBINE: dict[Aggregate, np.ufunc] = {"product": np.multiply, "sum": np.add, "max": np.maximum}


@dataclass(frozen=True, eq=False)
class Blend(Strategy):
    parts: tuple[tuple[Strategy, float], ...]
    aggregate: Aggregate = "product"

    def ready(self, snapshot: Snapshot) -> bool:
        return any(part.ready(snapshot) for part, _ in self.parts)

    def models(self) -> set[str]:
        return {name for part, _ in self.parts for name in part.models()}

    def propose(self, request: Request) -> Iterator[Proposal]:
        for part, _ in self._ready_parts(request):
            for proposal in part.propose(request):
                yield Proposal(proposal.slots, proposal.take or DEPTH + request.query.limit, proposal.promise)

    def score(self, request: Request, slots: Slots) -> Scores:
        scaled, weights = self._scaled(request, slots)
        request.notes[self] = _strongest(slots, scaled, weights)
        terms = (1 + scaled) ** weights if self.aggregate == "product" else weights * scaled
        return np.asarray(_COMBINE[self.aggregate].reduce(terms))

    def explain(self, request: Request, slots: Slots) -> list[str]:
        """Each article gets the reason of the part that did most for it, among the articles that it was scored with."""
        known = request.notes.get(self, {})
        if not known.keys() >= set(slots.tolist()):
            known = _strongest(slots, *self._scaled(request, slots))
        strongest = [known[slot] for slot in slots.tolist()]
        parts = self._ready_parts(request)
        reasons = {part: parts[part][0].explain(request, slots) for part in set(strongest)}
        return [reasons[part][place] for place, part in enumerate(strongest)]

    def _scaled(self, request: Request, slots: Slots) -> tuple[Scores, Scores]:
        """A row for each part: its scores as shares of its best, and its weight."""
        parts = self._ready_parts(request)
        scaled: Scores = np.maximum([part.score(request, slots) for part, _ in parts], 0)
        scaled /= np.maximum(scaled.max(axis=1, keepdims=True, initial=0), np.finfo(float).tiny)
        return scaled, np.array([[weight] for _, weight in parts])

    def _ready_parts(self, request: Request) -> list[tuple[Strategy, float]]:
        return [(part, weight) for part, weight in self.parts if part.ready(request.snapshot)]


def _strongest(slots: Slots, scaled: Scores, weights: Scores) -> dict[int, int]:
    return dict(zip(slots.tolist(), (weights * scaled).argmax(axis=0), strict=True))
