"""For each list that was seen: its articles, and those that each contender would have put in their places."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from scarec.evaluation.contenders import Contender
from scarec.models.network import Floats
from scarec.recommend.evidence import Evidence
from scarec.recommend.request import Request
from scarec.signals.forecasts import PLACES
from scarec.training.feedback import ShownList
from scarec.training.training_set import TrainingSet


class Card(NamedTuple):
    pairing: int
    place: int  # the placement's number times PLACES, plus the position


class Offers:
    """A pairing is an article in answer to one list's request. It is described once, whoever offers it."""

    def __init__(self, lists: Sequence[ShownList], evidence: Evidence) -> None:
        self.lists, self._evidence = lists, evidence
        self.features: list[Floats] = []  # for each list, [pairing, feature]
        self.list_of: list[int] = []  # for each pairing
        self.article_of: list[str] = []
        self.logged: list[Card] = []
        self.offered: dict[Contender, list[Card]] = {}
        self.placements: dict[str | None, int] = {}

    def add(self, request: Request, answers: Mapping[Contender, Sequence[str]]) -> None:
        """For the next list. Only the places that came into view count, for the contenders too."""
        number, live = len(self.features), request.snapshot.live
        shown, pairings = self.lists[number], dict[str, int]()
        first = self.placements.setdefault(shown.served.placement, len(self.placements)) * PLACES
        in_view = shown.places_seen()

        def cards(ids: Sequence[str]) -> list[Card]:
            filled = (place for place in in_view if place < len(ids) and live.slot(ids[place]))
            return [Card(pairings.setdefault(ids[p], len(self.list_of) + len(pairings)), first + p) for p in filled]

        self.logged += cards(shown.served.articles)
        for contender, ids in answers.items():
            self.offered.setdefault(contender, []).extend(cards(ids))
        slots = np.array([live.slot(id) for id in pairings], np.int32)
        self.features.append(self._evidence.describe(request, slots)[0].T)
        self.list_of += [number] * len(pairings)
        self.article_of += pairings


class PastNewsroom:
    """The placements and rules as they stood, for times that never go back."""

    def __init__(self, data: TrainingSet) -> None:
        with data.sql() as db:
            rows = db.sql("""
                SELECT "at", kind, id, body FROM documents WHERE kind IN ('placement', 'rule')
                ORDER BY position, "index"
            """).fetchall()
        self._changes, self._documents = deque(rows), dict[str, dict[str, bytes]]()

    def documents(self, now: int) -> dict[str, dict[str, bytes]]:
        while self._changes and self._changes[0][0] <= now:
            _, kind, id, body = self._changes.popleft()
            others = {name: held for name, held in self._documents.get(kind, {}).items() if name != id}
            self._documents = self._documents | {kind: others | ({id: body.encode()} if body else {})}
        return self._documents
