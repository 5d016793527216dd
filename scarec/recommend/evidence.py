"""Gathers the ranker's candidates and features for a request. Serving and training both go through here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from scarec.models.network import Floats
from scarec.recommend.request import Request
from scarec.recommend.strategies.als import Als
from scarec.recommend.strategies.context import Context
from scarec.recommend.strategies.recent import Recent
from scarec.recommend.strategy import Proposal, Strategy
from scarec.settings import from_environment
from scarec.signals import candidates, features
from scarec.signals.arrays import Scores, Slots, grown
from scarec.signals.counters import fading
from scarec.signals.snapshot import Snapshot, View
from scarec.signals.text.index import TextIndex
from scarec.times import SECOND

VOTED, NEWEST = 76, 4  # candidates
_RECENT = Recent()
_fading = lru_cache(4096)(fading)  # an hour's seconds


def _opinion(strategy: Strategy) -> Callable[[Request, Slots], Scores | float]:
    return lambda request, slots: strategy.score(request, slots) if strategy.ready(request.snapshot) else 0.0


def _text(request: Request, slots: Slots) -> Scores:
    earlier = request.read[request.read != request.current][-2:]
    read = np.append(earlier, np.int32(request.current))
    return request.snapshot.view(TextIndex).quick_similarities(read, slots)


# Scores of other models, about 0 to 1, that follow the features. They cost time, so a fit keeps only those that help.
ADVISERS: dict[str, Callable[[Request, Slots], Scores | float]] = {
    "als": _opinion(from_environment(Als, "als")),
    "forest": _opinion(from_environment(Context, "context")),
    "text": _text,
}
ADVISER_ROWS = {name: len(features.NAMES) + row for row, name in enumerate(ADVISERS)}


class _Ballots(View):
    """Scratch space, so that a request need not clear an array as long as the live set."""

    votes = np.zeros(0)

    def update(self, snapshot: Snapshot, slots: Slots) -> None:
        self.votes = grown(self.votes, snapshot.live.capacity)


@dataclass(frozen=True)
class Evidence:
    context_names: tuple[str, ...] = ()
    advisers: tuple[str, ...] = ()

    def propose(self, request: Request) -> list[Proposal]:
        snapshot, counters = request.snapshot, request.snapshot.signals.counters
        hot, chance = snapshot.cached("popularity", lambda: candidates.popularity(counters))
        left, segments = self._moment(request)
        ballots = snapshot.view(_Ballots).votes
        voted = candidates.candidates(
            counters, snapshot.live.facts, left, hot, chance, request.current, request.read, segments, ballots
        )
        return [Proposal(voted, max(VOTED, request.query.limit + NEWEST)), Proposal(_RECENT.order(request), NEWEST)]

    def describe(self, request: Request, slots: Slots) -> tuple[Floats, Floats]:
        """Features as [feature, candidate], and the situation."""
        signals, (left, segments) = request.snapshot.signals, self._moment(request)
        reader = request.current, request.reader.history, request.read, segments
        described = features.describe(
            signals.counters, signals.live.facts, left, request.now, slots, *reader, len(ADVISERS)
        )
        for name in self.advisers:
            described[0][ADVISER_ROWS[name]] = 4 * np.clip(ADVISERS[name](request, slots), 0, 2)
        return described

    def _moment(self, request: Request) -> tuple[Scores, NDArray[np.int64]]:
        """What is left of a count by now, and the reader's segments."""
        if "moment" not in request.notes:
            signals, context = request.snapshot.signals, request.query.context
            numbers = signals.segments.numbers
            segments = [
                numbers.get(f"{name}={context[name]}", 0) if name in context else 0 for name in self.context_names
            ]
            request.notes["moment"] = (
                _fading(max(request.now - signals.origin, 0) // SECOND * SECOND),
                np.array(segments, np.int64),
            )
        return request.notes["moment"]  # type: ignore[no-any-return]
