"""Thompson sampling: a list is ordered by a draw of what each article may earn, so doubt gets it shown.

The draws are narrow, as news is stale before wide ones would pay. But they follow Student's t with two degrees of
freedom, whose long tail gives an article that the model has misjudged a chance now and then.
"""

from dataclasses import dataclass, field
from random import Random
from typing import Annotated

import numpy as np
from msgspec import Meta

from scarec.kernel import kernel

# The scale of a draw is this share of the doubt, over the root of the number of candidates. So about as many long
# shots reach a list, however many there are to choose from.
DARING = 0.4
_FARTHEST = np.log(15)  # so that nothing hopeless is shown

_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Exploration:
    share: Annotated[float, Meta(ge=0, le=1), "The share of default lists that explore. 0 makes them repeatable."] = 1.0
    random: Random = field(default_factory=Random, init=False)

    def luck(self) -> int:
        """A request's seed, or 0 if it does not explore."""
        return self.random.getrandbits(62) | 1 if self.share == 1 or self.random.random() < self.share else 0


@kernel
def draw(luck: int, slot: int, spread: float) -> float:
    """It is the same however often a request scores the article."""
    mixed = (np.uint64(luck) + np.uint64(slot)) * _MIX
    mixed = (mixed ^ mixed >> np.uint64(29)) * _MIX
    even = (float(mixed >> np.uint64(32)) + 0.5) / 2**32
    return float(min(spread * (2 * even - 1) / np.sqrt(2 * even * (1 - even)), _FARTHEST))


@kernel
def chance_to_beat(mean: float, spread: float, bar: float) -> float:
    needed = max((bar - mean) / spread, -1e6)
    return float(0.5 - needed / (2 * np.sqrt(2 + needed * needed)))
