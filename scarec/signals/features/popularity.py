"""Features of a candidate alone: how much it is read, and how old it is."""

from typing import Any

from numpy.typing import NDArray

from scarec.kernel import kernel
from scarec.signals.arrays import Scores, Slots
from scarec.signals.counters import ANY, H3, LEFT, M1, M5, M20, ONWARD
from scarec.signals.features.shares import Features
from scarec.times import DAY, MINUTE

NAMES = (
    *("share 1m", "share 5m", "share 20m", "share 1h", "share 3h", "share 12h"),
    *("onward share 1m", "onward share 5m", "onward share 20m", "onward share 3h"),
    *("led on", "age", "idle"),
)


@kernel
def describe(reads: Scores, facts: NDArray[Any], left: Scores, now: int, slots: Slots, out: Features) -> None:
    scales = 1000 * left / (reads[0] * left + 1)
    for i, slot in enumerate(slots):
        for column in range(len(left)):
            out[column, i] = reads[slot, ANY, column] * scales[ANY, column] * (1 + column)
        for row, column in enumerate((M1, M5, M20, H3)):
            out[6 + row, i] = reads[slot, ONWARD, column] * scales[ONWARD, column] * (1 + column)
        out[10, i] = 10 * (reads[slot, LEFT, H3] * left[H3] + 0.5) / (reads[slot, ANY, H3] * left[H3] + 1)
        out[11, i] = min(max(now - facts[slot]["born"], 0), 30 * DAY) / (10 * MINUTE)
        out[12, i] = min(max(now - facts[slot]["last_read"], 0), DAY) / MINUTE
