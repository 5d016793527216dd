"""Thompson sampling: a list is ordered by a draw of what each article may earn, so doubt gets it shown."""

from dataclasses import dataclass, field
from math import erfc
from random import Random
from statistics import NormalDist
from typing import Annotated

import numpy as np
from msgspec import Meta

from scarec.kernel import kernel

DARING = 0.25  # of the doubt. News is stale before more would pay, and pages and readers vary the lists already.

_BITS = 10
_NORMAL = np.array([NormalDist().inv_cdf((n + 0.5) / 2**_BITS) for n in range(2**_BITS)])
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Exploration:
    share: Annotated[float, Meta(ge=0, le=1), "The share of default lists that explore. 0 makes them repeatable."] = 1.0
    random: Random = field(default_factory=Random, init=False)

    def luck(self) -> int:
        """A request's seed, or 0 if it does not explore."""
        return self.random.getrandbits(62) | 1 if self.share == 1 or self.random.random() < self.share else 0


@kernel
def draw(luck: int, slot: int) -> float:
    """A standard normal number, which is the same however often a request scores the article."""
    mixed = (np.uint64(luck) + np.uint64(slot)) * _MIX
    mixed = (mixed ^ mixed >> np.uint64(29)) * _MIX
    return float(_NORMAL[mixed >> np.uint64(64 - _BITS)])


@kernel
def chance_to_beat(mean: float, spread: float, bar: float) -> float:
    return erfc((bar - mean) / (spread * np.sqrt(2))) / 2
