"""What anybody would read just now. A trained model is hours old, so it only says who is more likely to than others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scarec.recommend.request import Request
from scarec.recommend.strategy import Proposal
from scarec.records import GOALS
from scarec.signals.arrays import Scores, Slots
from scarec.signals.counters import ANY, H12
from scarec.signals.outlook import Outlook, outlook_of
from scarec.times import MINUTE

Shares = NDArray[np.float32]


class Lifted(NamedTuple):
    """For every slot, the demand and what a model makes of it for one request."""

    demand: Shares
    chance: Shares

    def proposal(self, request: Request) -> Proposal:
        every = request.snapshot.cached_for_articles("every slot", lambda: np.arange(len(self.chance), dtype=np.int32))
        return Proposal(every, promise=self.chance)

    def scores(self, slots: Slots) -> Scores:
        return self.chance[slots].astype(np.float64)

    def reasons(self, request: Request, slots: Slots, own: str) -> list[str]:
        """The model's own reason goes only to what it has raised."""
        raised = self.chance[slots] > self.demand[slots]
        reads = request.snapshot.signals.counters.reads[slots, ANY, H12]
        return [
            own if is_raised else "Popular right now" if count >= 1 else "Also of interest"
            for is_raised, count in zip(raised.tolist(), reads.tolist(), strict=True)
        ]


def outlook_for(request: Request) -> Outlook:
    """It is shared between requests."""
    minute, goal = request.now // MINUTE * MINUTE, GOALS.index(request.query.goal or "clicks")
    return request.snapshot.cached((Outlook, minute, goal), lambda: outlook_of(request.snapshot.signals, minute, goal))


def demand(request: Request) -> Shares:
    """Each slot's share of the reads to come."""
    key = "demand", request.now // MINUTE
    return request.snapshot.cached(key, lambda: outlook_for(request).popularity.astype(np.float32))
