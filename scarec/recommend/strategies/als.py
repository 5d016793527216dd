"""Collaborative filtering: what readers with the same taste read."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scarec.models.factors import Factors, Vector, compile_fold_in
from scarec.recommend.request import Request
from scarec.recommend.strategy import Proposal, Strategy
from scarec.signals.arrays import NO_SLOTS, Scores, Slots
from scarec.signals.clustering import cluster_of
from scarec.signals.history import Keys, article_keys
from scarec.signals.snapshot import Snapshot, View


class LiveFactors(View):
    """Links the model's rows and the live slots."""

    models = ("als",)

    def __init__(self, snapshot: Snapshot) -> None:
        self.factors = Factors(snapshot.models["als"])
        self._keys = article_keys(self.factors.articles)
        self._by_key = self._keys.argsort()
        self._sorted_keys = self._keys[self._by_key]
        self.slots: Slots = NO_SLOTS  # of each row; 0 if its article is not live
        self.rows: NDArray[np.intp] = np.zeros(0, np.intp)  # of each slot; -1 if its article is not in the model

    def update(self, snapshot: Snapshot, slots: Slots) -> None:
        self.slots = snapshot.live.slots(self._keys)
        self.rows = np.full(snapshot.live.capacity, -1)
        self.rows[self.slots] = np.arange(len(self.slots))
        self.rows[0] = -1

    def rows_of(self, keys: Keys) -> NDArray[np.intp]:
        """By key and not by slot, as a reader's old reads still tell of their taste."""
        places = self._sorted_keys.searchsorted(keys) % len(self._keys)
        return np.where(self._sorted_keys[places] == keys, self._by_key[places], -1)


class Taste(NamedTuple):
    vector: Vector
    reason: str


@dataclass(frozen=True)
class Als(Strategy):
    """Scores an article by its vector's product with the reader's, which is folded in from their history."""

    model: ClassVar = "als"

    def warm_up(self) -> None:
        compile_fold_in()

    def propose(self, request: Request) -> list[Proposal]:
        view = request.snapshot.view(LiveFactors)
        return [Proposal(view.slots, promise=view.factors.vectors @ _taste(request).vector + view.factors.mean)]

    def score(self, request: Request, slots: Slots) -> Scores:
        view = request.snapshot.view(LiveFactors)
        rows = view.rows[slots]
        predicted = view.factors.vectors[rows] @ _taste(request).vector + view.factors.mean
        return np.where(rows < 0, 0, predicted).clip(0).astype(np.float64)

    def explain(self, request: Request, slots: Slots) -> list[str]:
        reason = _taste(request).reason
        return [reason if score else "Also of interest" for score in self.score(request, slots).tolist()]


def _taste(request: Request) -> Taste:
    if "als" not in request.notes:
        request.notes["als"] = _folded_in(request) or _borrowed(request)
    return request.notes["als"]  # type: ignore[no-any-return]


def _folded_in(request: Request) -> Taste | None:
    view, history = request.snapshot.view(LiveFactors), request.reader.history
    rows, clicked = view.rows_of(history["article"]), history["clicked"]
    if view.factors.explicit:
        vector, reason = view.factors.from_ratings(rows, history["rating"]), "Rated highly by readers with your taste"
    else:
        if request.current not in request.read[-1:]:  # the article being read counts before its impression arrives
            rows, clicked = np.append(rows, view.rows[request.current]), np.append(clicked, False)
        vector = view.factors.from_reads(rows, clicked)
        reason = "Read by readers with your taste" if len(history) else "Read by this article's readers"
    return None if vector is None else Taste(vector, reason)


def _borrowed(request: Request) -> Taste:
    cluster = cluster_of(request.snapshot, request.query.context, request.now)
    vector = request.snapshot.view(LiveFactors).factors.borrowed(cluster)
    return Taste(vector, "Suits many readers" if cluster is None else "Suits readers like you")
