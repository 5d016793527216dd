"""Gathers the ranker's candidates and features for a request. Serving and training both go through here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from scarec.boxed import box
from scarec.models.network import Floats
from scarec.recommend.request import Request
from scarec.recommend.strategies.als import Als
from scarec.recommend.strategies.context import Context
from scarec.recommend.strategies.recent import Recent
from scarec.recommend.strategy import Proposal, Strategy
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
    "als": _opinion(Als()),
    "forest": _opinion(Context()),
    "text": _text,
}
ADVISER_ROWS = {name: len(features.NAMES) + row for row, name in enumerate(ADVISERS)}


class _Scratch(View):
    """Arrays as long as the live set, which requests leave clean so that none need clear them."""

    votes, numbers = np.zeros(0), np.zeros(0, np.uint16)

    def update(self, snapshot: Snapshot, slots: Slots) -> None:
        self.votes = grown(self.votes, snapshot.live.capacity)
        self.numbers = grown(self.numbers, snapshot.live.capacity)


class _Scene:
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
        scene, left, segments = self._moment(request)
        reader = request.current, request.read, segments
        start = candidates.line_up(
            scene.counters, scene.facts, left, scene.hot, scene.chance, *reader, scene.scratch.votes, scene.lineup
        )
        voted = Proposal(scene.lineup[start:], max(VOTED, request.query.limit + NEWEST))
        return [voted, Proposal(_RECENT.order(request), NEWEST)]

    def describe(self, request: Request, slots: Slots) -> tuple[Floats, Floats]:
        """Features as [feature, candidate], and the situation."""
        scene, left, segments = self._moment(request)
        reader = request.current, request.reader.history, request.read, segments
        described = features.describe(
            scene.counters, scene.facts, left, request.now, slots, scene.scratch.numbers, *reader, len(ADVISERS)
        )
        for name in self.advisers:
            described[0][ADVISER_ROWS[name]] = 4 * np.clip(ADVISERS[name](request, slots), 0, 2)
        return described

    def _moment(self, request: Request) -> tuple[_Scene, Scores, NDArray[np.int64]]:
        """The scene, what is left of a count by now, and the reader's segments."""
        if "moment" not in request.notes:
            snapshot, names = request.snapshot, self.context_names
            scene = snapshot.cached((_Scene, names), lambda: _Scene(snapshot, names))
            left = _fading(max(request.now - snapshot.signals.origin, 0) // SECOND * SECOND)
            request.notes["moment"] = scene, left, scene.segments(*map(request.query.context.get, names))
        return request.notes["moment"]  # type: ignore[no-any-return]
