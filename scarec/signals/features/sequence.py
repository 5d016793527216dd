"""Features of a candidate and the article being read: how often one followed the other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel, wide
from scarec.signals import counters as c
from scarec.signals.arrays import Scores, Slots
from scarec.signals.counters import ANY, H3, H12, LEFT, M20, ONWARD, Counters
from scarec.signals.features.shares import Features, Numbers, add_share, look_up
from scarec.signals.rows import place_of
from scarec.times import DAY, HOUR

NAMES = (
    *("next 20m", "next 5m", "next 3h", "next count 3h", "before 3h", "nearby 1h", "nearby 12h", "nearby before"),
    *("after category 20m", "after category 3h", "category lift", "same category"),
)
SITUATION = ("has article", "left it 20m", "left it 3h", "its share 20m", "its onward rate", "its age")


@kernel
def describe(
    counters: Counters,
    facts: NDArray[Any],
    left: Scores,
    now: int,
    slots: Slots,
    numbers: Numbers,
    current: int,
    out: Features,
    situation: NDArray[np.float32],
) -> None:
    reads, _, follows, nearby, _, after_category, categories = counters
    counts, category = np.empty((3, len(slots)), np.float32), wide(facts[current]["category"])
    look_up(follows, current, numbers, counts)
    for column in range(3):
        add_share(counts, column, follows.totals[current, column], left[c.NEXT[column]], 1.0, out, column)
    for i in range(len(slots)):
        out[3, i] = 4 * counts[2, i] * left[H3]
    look_up(nearby, current, numbers, counts)
    for column in range(2):
        add_share(counts, column, nearby.totals[current, column], left[c.NEARBY[column]], 1.0, out, 5 + column)
    look_up(after_category, category, numbers, counts)
    for column in range(2):
        add_share(
            counts, column, after_category.totals[category, column], left[c.CATEGORY[column]], 1.0, out, 8 + column
        )

    onward, everyone = reads[current, ONWARD, H3] * left[H3], reads[current, ANY, H12] * left[H12]
    for i, slot in enumerate(slots):
        place = place_of(follows.slots, wide(slot), current)
        if place >= 0:
            out[4, i] = 1000 * follows.counts[slot, place, 2] * left[H3] / (onward + 2)
        place = place_of(nearby.slots, wide(slot), current)
        if place >= 0:
            out[7, i] = 1000 * nearby.counts[slot, place, 1] * left[H12] / (everyone + 2)
        other = facts[slot]["category"]
        expected = categories[category, -1] * categories[-1, other] / (categories[-1, -1] + 1e-9)
        out[10, i] = 4 * (categories[category, other] * left[H12] + 1) / (expected * left[H12] + 1)
        out[11, i] = other == category != 0

    situation[0] = 1
    situation[1], situation[2] = reads[current, LEFT, M20] * left[M20], reads[current, LEFT, H3] * left[H3]
    situation[3] = 1000 * reads[current, ANY, M20] * left[M20] / (reads[0, ANY, M20] * left[M20] + 1)
    situation[4] = 10 * (onward + 0.5) / (reads[current, ANY, H3] * left[H3] + 1)
    situation[5] = min(max(now - facts[current]["born"], 0), 30 * DAY) / HOUR
