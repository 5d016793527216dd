"""What anybody would read just now. A trained model is hours old, so it only says who is more likely to than others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scarec.recommend.request import Request
from scarec.recommend.strategy import Proposal
from scarec.signals.arrays import Scores, Slots
from scarec.signals.counters import ANY, H12, HALF_LIVES, fading
from scarec.times import DAY, MINUTE

Shares = NDArray[np.float32]

ENOUGH = 200  # reads at which a half-life counts as much as all the longer ones, so that the traffic sets the pace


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


def demand(request: Request) -> Shares:
    """Each slot's share of the reads to come. It is shared between requests."""
    return request.snapshot.cached(("demand", request.now // MINUTE), lambda: _demand(request))


def _demand(request: Request) -> Shares:
    """From the longest half-life to the shortest, each one's reads are shrunk to the shares that the last gave."""
    signals, facts = request.snapshot.signals, request.snapshot.live.facts
    reads, left = signals.counters.reads[: len(facts), ANY], fading(max(request.now - signals.origin, 0))
    weights, rest = np.zeros(len(HALF_LIVES)), 1.0
    for column, total in enumerate((reads[0] * left).tolist()):  # unrolled, so that the counters are read once
        weights[column] = rest * left[column] / (total + ENOUGH)
        rest *= ENOUGH / (total + ENOUGH)
    fresh = (facts["key"] != 0) / (1 + np.maximum(request.now - facts["born"], 0) / DAY)  # all there is before a read
    shares: Shares = (reads @ weights + fresh * (rest / (fresh.sum() or 1))).astype(np.float32)
    shares[0] = 0
    return shares
