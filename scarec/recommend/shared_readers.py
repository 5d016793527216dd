"""What `also-read` and `similar-readers` have in common: the `similarity` model, seen from the live articles."""

from abc import abstractmethod

import numpy as np

from scarec.models.ordering import best_first
from scarec.models.ratings import LowRatings
from scarec.models.similarity.model import NAME, SimilarityModel
from scarec.models.similarity.rows import Indices, Values
from scarec.models.similarity.shared_reads import History, SharedReads, compile_kernels, distinct
from scarec.recommend.request import Request
from scarec.recommend.strategy import Proposal, Strategy
from scarec.signals.arrays import Scores, Slots
from scarec.signals.history import Keys, article_key, article_keys
from scarec.signals.snapshot import Snapshot, View


class LiveSimilarity(View):
    models = (NAME,)

    def __init__(self, snapshot: Snapshot) -> None:
        self.model = SimilarityModel(snapshot.models[NAME])
        self._keys = article_keys(self.model.articles)
        self._by_key = np.argsort(self._keys).astype(np.int32)
        self._sorted_keys = self._keys[self._by_key]
        self.update(snapshot, np.zeros(0, np.int32))

    def update(self, snapshot: Snapshot, slots: Slots) -> None:
        self.slots = snapshot.live.slots(self._keys)  # for each of the model's articles
        self.numbers = np.full(snapshot.live.capacity, -1, np.int32)  # for each slot
        self.numbers[self.slots] = np.arange(len(self.slots))
        self.numbers[0] = -1

    def history(self, request: Request) -> History:
        """The article being read, then the reader's earlier ones, live or not."""
        reads = request.reader.history[::-1]
        keys, ratings = reads["article"], reads["rating"]
        if request.query.article is not None:
            keys, ratings = np.append(article_key(request.query.article), keys), np.append(np.float32("nan"), ratings)
        articles, ratings = distinct(self.numbers_of(keys), ratings.copy(), len(self._keys))
        return History(articles, ratings, self.model.row_of.get(request.query.user or "", -1))

    def numbers_of(self, keys: Keys) -> Indices:
        """-1 for an article that the model does not know."""
        places = self._sorted_keys.searchsorted(keys)
        return np.where(self._sorted_keys.take(places, mode="clip") == keys, self._by_key.take(places, mode="clip"), -1)


class FromSharedReaders(Strategy, LowRatings):
    model = NAME

    @abstractmethod
    def affinity(self, shared: SharedReads, history: History) -> Values:
        """A score for each of the model's articles."""

    @abstractmethod
    def reason(self, request: Request) -> str: ...

    def warm_up(self) -> None:
        compile_kernels()

    def propose(self, request: Request) -> list[Proposal]:
        affinity = self._affinity(request)
        return [Proposal(request.snapshot.view(LiveSimilarity).slots[best_first(affinity, stable=True)])]

    def score(self, request: Request, slots: Slots) -> Scores:
        numbers = request.snapshot.view(LiveSimilarity).numbers[slots]
        return np.fmax(self._affinity(request)[numbers] * (numbers >= 0), 0, dtype=np.float64)  # NaN is no opinion

    def explain(self, request: Request, slots: Slots) -> list[str]:
        reason = self.reason(request)
        return [reason if score else "Also of interest" for score in self.score(request, slots).tolist()]

    def _affinity(self, request: Request) -> Values:
        if (note := type(self).__name__) not in request.notes:
            view = request.snapshot.view(LiveSimilarity)
            shared, history = view.model.shared, view.history(request)
            if not shared.rated and (low := history.ratings <= self.low_rating).any():
                history = history.where(~low)
            request.notes[note] = self.affinity(shared, history)
        affinity: Values = request.notes[note]
        return affinity
