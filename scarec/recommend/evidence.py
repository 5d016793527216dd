"""Gathers the ranker's candidates and features for a request. Serving and training both go through here."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from scarec.boxed import box
from scarec.models.network import Floats
from scarec.recommend.features import ADVISER_ROWS, advisers
from scarec.recommend.request import Request
from scarec.recommend.strategies.recent import Recent
from scarec.recommend.strategy import Proposal
from scarec.signals import candidates, features
from scarec.signals.arrays import Scores, Slots, grown
from scarec.signals.counters import fading
from scarec.signals.snapshot import Snapshot, View
from scarec.times import SECOND

VOTED, NEWEST = 76, 4  # candidates
_RECENT = Recent()
_fading = lru_cache(4096)(fading)  # an hour's seconds


class _Scratch(View):
    """Arrays as long as the live set, which requests leave clean so that none need clear them."""

    votes, numbers = np.zeros(0), np.zeros(0, np.uint16)

    def update(self, snapshot: Snapshot, slots: Slots) -> None:
        self.votes = grown(self.votes, snapshot.live.capacity)
        self.numbers = grown(self.numbers, snapshot.live.capacity)


class _Shared:
    """What requests share until the snapshot changes."""

    def __init__(self, snapshot: Snapshot, context_names: tuple[str, ...]) -> None:
        signals = snapshot.signals
        self.counters, self.facts = box(signals.counters), signals.live.facts
        self.hot, self.chance = snapshot.cached("popularity", lambda: candidates.popularity(signals.counters))
        self.scratch, self.lineup = snapshot.view(_Scratch), candidates.new_lineup(self.hot)
        self.segments = lru_cache(1024)(partial(_segments, signals.segments.numbers, context_names))


def _segments(numbers: dict[str, int], names: tuple[str, ...], *values: str | None) -> NDArray[np.int64]:
    pairs = zip(names, values, strict=True)
    return np.array([0 if value is None else numbers.get(f"{name}={value}", 0) for name, value in pairs], np.int64)


@dataclass(frozen=True)
class Evidence:
    context_names: tuple[str, ...] = ()
    advisers: tuple[str, ...] = ()

    def propose(self, request: Request) -> list[Proposal]:
        """The first proposal holds only until the next request on this snapshot."""
        shared, left, segments = self._moment(request)
        reader = request.current, request.read, segments
        start = candidates.line_up(
            shared.counters, shared.facts, left, shared.hot, shared.chance, *reader, shared.scratch.votes, shared.lineup
        )
        voted = Proposal(shared.lineup[start:], max(VOTED, request.query.limit + NEWEST))
        return [voted, Proposal(_RECENT.order(request), NEWEST)]

    def describe(self, request: Request, slots: Slots) -> tuple[Floats, Floats]:
        """Features as [feature, candidate], and the situation."""
        shared, left, segments = self._moment(request)
        reader = request.current, request.reader.history, request.read, segments
        described = features.describe(
            shared.counters, shared.facts, left, request.now, slots, shared.scratch.numbers, *reader, len(ADVISER_ROWS)
        )
        for name in self.advisers:
            described[0][ADVISER_ROWS[name]] = advisers()[name].row(request, slots)
        return described

    def _moment(self, request: Request) -> tuple[_Shared, Scores, NDArray[np.int64]]:
        """What requests share, what is left of a count by now, and the reader's segments."""
        names = self.context_names
        if (moment := request.notes.get(key := (_Shared, names))) is None:
            shared = request.snapshot.cached(key, lambda: _Shared(request.snapshot, names))
            left = _fading(max(request.now - request.snapshot.signals.origin, 0) // SECOND * SECOND)
            moment = request.notes[key] = shared, left, shared.segments(*map(request.query.context.get, names))
        return moment
