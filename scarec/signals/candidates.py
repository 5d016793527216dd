"""The ranker's candidates: every source votes with its probabilities, and the articles with most votes come first."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scarec.boxed import Boxed
from scarec.kernel import kernel, wide
from scarec.models.ordering import best_first
from scarec.signals.arrays import Scores, Slots
from scarec.signals.counters import ANY, CATEGORY, H1, H3, H12, M5, M20, NEARBY, NEXT, ONWARD, SEGMENT, Counters
from scarec.signals.features.context import CONTEXT_NAMES
from scarec.signals.rows import CountRows, prefetch_row

HOT = 200  # articles that popularity votes for
RESERVE = 4000  # less popular ones that come after the voted ones, for when a filter leaves few of those
RECENT_READS = 8

_POPULARITY = (ONWARD, M20, 0.4), (ONWARD, H3, 0.2), (ANY, M5, 0.2), (ANY, H1, 0.1), (ANY, H12, 0.1)
_MOST_VOTED = HOT + 512 + 128 * RECENT_READS + 256 * CONTEXT_NAMES  # the widths of the rows that vote
_STEPS = 128  # votes are sorted into this many steps of a quarter octave, from 4 down


def popularity(counters: Counters) -> tuple[Slots, Scores]:
    """The leading articles in order of what any reader would open next, and that probability for every slot."""
    chance = _popularity(counters.reads)
    return best_first(chance, HOT + RESERVE), chance


@kernel
def _popularity(reads: Scores) -> Scores:
    scales = np.zeros(reads.shape[1:])
    for kind, column, weight in _POPULARITY:
        if reads[0, kind, column] > 0:
            scales[kind, column] = weight / reads[0, kind, column]
    chance = np.zeros(len(reads))
    for slot in range(1, len(reads)):  # in one pass, as a large site's counters fit no cache
        for kind, column, _ in _POPULARITY:
            chance[slot] += scales[kind, column] * reads[slot, kind, column]
    return chance


@kernel
def _vote(
    rows: CountRows, row: int, column: int, left: float, weight: float, votes: Scores, voted: Slots, n: int
) -> int:
    slots, counts, totals = rows
    scale = weight * left / (totals[row, column] * left + 3)
    for place in range(slots.shape[1]):
        slot, vote = slots[row, place], scale * counts[row, place, column]
        voted[n] = slot
        n += (votes[slot] == 0) & (vote > 0)
        votes[slot] += vote
    return n


def new_lineup(hot: Slots) -> Slots:
    """Room for the voted articles, and then the reserve, which no request need copy."""
    return np.concatenate((np.empty(_MOST_VOTED, np.int32), hot[HOT:]))


@kernel
def line_up(
    boxed: Boxed[Counters],
    facts: NDArray[Any],
    left: Scores,
    hot: Slots,
    chance: Scores,
    current: int,
    read: Slots,
    segments: NDArray[np.int64],
    votes: Scores,
    lineup: Slots,
) -> int:
    """Puts the voted articles before the reserve, best first, and returns where they start.

    `left` is what is left of a count at each half-life. `votes` is all 0, before and after.
    """
    counters, voted = boxed.value, np.empty(_MOST_VOTED, np.int32)
    category, recent = wide(facts[current]["category"]), read[-RECENT_READS:]
    prefetch_row(counters.next, current)
    prefetch_row(counters.after_category, category)
    for slot in recent:
        prefetch_row(counters.nearby, wide(slot))
    for segment in segments:
        prefetch_row(counters.segment, segment)

    n = min(HOT, len(hot))
    for i in range(n):
        voted[i], votes[hot[i]] = hot[i], 0.4 * chance[hot[i]]
    if current:
        n = _vote(counters.next, current, 0, left[NEXT[0]], 0.5, votes, voted, n)
        n = _vote(counters.next, current, 2, left[NEXT[2]], 0.3, votes, voted, n)
        n = _vote(counters.nearby, current, 1, left[NEARBY[1]], 0.1, votes, voted, n)
        n = _vote(counters.after_category, category, 1, left[CATEGORY[1]], 0.15, votes, voted, n)
    for slot in recent:
        if slot and slot != current:
            n = _vote(counters.nearby, wide(slot), 1, left[NEARBY[1]], 0.3 / len(recent), votes, voted, n)
    for segment in segments:
        # A segment with most of the readers says what popularity has said already.
        size = counters.segment.totals[segment, 3] / (counters.reads[0, ANY, H12] + 1e-9)
        if 0 < size < 0.35:
            n = _vote(counters.segment, segment, 0, left[SEGMENT[0]], 0.1, votes, voted, n)

    # A counting sort on the leading bits of the votes: exact order is the ranker's job.
    leading = np.empty(n, np.float32)
    for i in range(n):
        leading[i], votes[voted[i]] = votes[voted[i]], 0
    steps, starts = leading.view(np.int32), np.zeros(_STEPS + 1, np.int32)
    for i in range(n):
        steps[i] = min(max((129 << 2) - (steps[i] >> 21), 0), _STEPS - 1)
        starts[steps[i] + 1] += 1
    starts[0] = _MOST_VOTED - n
    for step in range(_STEPS):
        starts[step + 1] += starts[step]
    for i in range(n):
        lineup[starts[steps[i]]] = voted[i]
        starts[steps[i]] += 1
    return _MOST_VOTED - n
