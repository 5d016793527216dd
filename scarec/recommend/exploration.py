"""Gives new articles a little exposure until their counters can speak for them."""

from dataclasses import dataclass, field
from datetime import timedelta
from random import Random
from typing import Annotated

import numpy as np
from msgspec import Meta

from scarec.recommend.request import Request
from scarec.recommend.strategy import Proposal
from scarec.signals.arrays import Slots
from scarec.signals.counters import ANY, H12
from scarec.times import millis


@dataclass(frozen=True)
class Exploration:
    share: Annotated[float, Meta(ge=0, le=1), "The share of lists that give their last place to a new article."] = 0.05
    max_age: Annotated[timedelta, "An older article is no longer new."] = timedelta(hours=6)
    enough_reads: Annotated[int, "Nor is one with so many reads."] = 20
    random: Random = field(default_factory=Random, init=False)

    def propose(self, request: Request) -> Proposal | None:
        if request.query.limit < 3 or self.random.random() >= self.share:
            return None
        unproven = request.snapshot.cached(self, lambda: self._unproven(request))
        if not len(unproven):
            return None
        start = self.random.randrange(len(unproven))
        return Proposal(np.concatenate((unproven[start:], unproven[:start])), 1)

    def _unproven(self, request: Request) -> Slots:
        signals = request.snapshot.signals
        new = np.flatnonzero(np.abs(request.now - signals.live.facts["born"]) < millis(self.max_age))
        return np.extract(signals.counters.reads[new, ANY, H12] < self.enough_reads, new).astype(np.int32)
