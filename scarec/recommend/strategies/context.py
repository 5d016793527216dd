"""The kind of article that is read in the reader's situation."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from scarec.models.trees import NODE, Trees
from scarec.recommend.request import Request
from scarec.recommend.strategy import Proposal, Strategy
from scarec.signals.arrays import Scores, Slots, grown
from scarec.signals.clustering import cluster_of
from scarec.signals.relevance import Relevance
from scarec.signals.snapshot import Snapshot, View


class LiveRelevance(View):
    """Each live article's relevance to each cluster. A last column, their mean, serves a cluster with no trees."""

    models = ("forest",)

    def __init__(self, snapshot: Snapshot) -> None:
        self._model = Relevance(snapshot.models["forest"])
        self.columns: dict[int | None, int] = {number: column for column, number in enumerate(self._model.clusters)}
        self.scores: NDArray[np.float32] = np.zeros((0, len(self.columns) + 1), np.float32)
        self._orders: dict[int, Slots] = {}

    def update(self, snapshot: Snapshot, slots: Slots) -> None:
        articles = {slot: article for slot in slots.tolist() if (article := snapshot.live.articles[slot])}
        scores = self._model.scores(list(articles.values())).clip(0)
        self.scores = grown(self.scores, snapshot.live.capacity)
        self.scores[slots] = 0
        self.scores[list(articles)] = np.column_stack((scores, scores.mean(axis=1)))
        self._orders.clear()

    def best_first(self, snapshot: Snapshot, column: int) -> Slots:
        """Of articles that look alike to the trees, the newer come first."""
        if column not in self._orders:
            slots = np.flatnonzero(self.scores[:, column])
            order = np.lexsort((-snapshot.live.facts["born"][slots], -self.scores[slots, column]))
            self._orders[column] = slots[order].astype(np.int32)
        return self._orders[column]


@dataclass(frozen=True)
class Context(Strategy):
    """Looks up the scores that the trees of the request's cluster gave each article when it arrived."""

    model: ClassVar = "forest"

    def warm_up(self) -> None:
        Trees.of([np.array([(-1, 0, 0, 0, 0)], NODE)]).predict(np.zeros((1, 1), np.float32))

    def propose(self, request: Request) -> list[Proposal]:
        return [Proposal(request.snapshot.view(LiveRelevance).best_first(request.snapshot, _column(request)))]

    def score(self, request: Request, slots: Slots) -> Scores:
        return np.asarray(request.snapshot.view(LiveRelevance).scores[slots, _column(request)], np.float64)

    def explain(self, request: Request, slots: Slots) -> list[str]:
        reason = "The kind of article that readers like you read"
        return [reason if score else "Also of interest" for score in self.score(request, slots).tolist()]


def _column(request: Request) -> int:
    if "context" not in request.notes:
        cluster = cluster_of(request.snapshot, request.query.context, request.now)
        request.notes["context"] = request.snapshot.view(LiveRelevance).columns.get(cluster, -1)
    return request.notes["context"]  # type: ignore[no-any-return]
