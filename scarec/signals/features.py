"""What the ranker knows about a request and about each of its candidates.

Every feature is a count, a share in thousandths or a lift, and ends up as log2(1 + x).
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel
from scarec.signals import counters as c
from scarec.signals.arrays import Scores, Slots
from scarec.signals.counters import ANY, H1, H3, H12, LEFT, M1, M5, M20, ONWARD, Counters
from scarec.signals.history import History
from scarec.signals.reads import VISIT
from scarec.signals.rows import Rows, place_of
from scarec.times import DAY, HOUR, MINUTE, SECOND

Features: TypeAlias = NDArray[np.float32]  # [feature, candidate]

CONTEXT_NAMES = 6  # that get features of their own
_RECENT_READS, _TASTE_READS = 12, 100

POPULARITY = (
    *("share 1m", "share 5m", "share 20m", "share 1h", "share 3h", "share 12h"),
    *("onward share 1m", "onward share 5m", "onward share 20m", "onward share 3h"),
    *("led on", "age", "idle"),
)
SEQUENCE = (
    *("next 20m", "next 5m", "next 3h", "next count 3h", "before 3h", "nearby 1h", "nearby 12h", "nearby before"),
    *("after category 20m", "after category 3h", "category lift", "same category"),
)
READER = (
    *("next after previous", "nearby in visit", "nearby in history", "nearby lift", "strongest nearby lift"),
    *("taste", "taste lift", "recent taste", "passed over", "passed over last visit", "new since last visit"),
)
CONTEXT = (
    "context 1h",
    "context 5m",
    *(f"context {n} {span}" for n in range(CONTEXT_NAMES) for span in ("12h", "onward")),
)
NAMES = (*POPULARITY, *SEQUENCE, *READER, *CONTEXT)
SITUATION = (
    *("has article", "left it 20m", "left it 3h", "its share 20m", "its onward rate", "its age"),
    *("reads", "reads in visit", "reads in a day", "since previous read", "since last visit", "traffic"),
    *("mainstream", "onward taste", "age taste"),
    *(f"context {n} {what}" for n in range(CONTEXT_NAMES) for what in ("size", "onward rate")),
)
_SEQUENCE, _READER, _CONTEXT = (NAMES.index(group[0]) for group in (SEQUENCE, READER, CONTEXT))
_FEATURES, _SITUATION = len(NAMES), len(SITUATION)


@kernel
def describe(
    counters: Counters,
    facts: NDArray[Any],
    left: Scores,
    now: int,
    slots: Slots,
    current: int,
    history: History,
    read: Slots,
    segments: NDArray[np.int64],
    extra_rows: int,
) -> tuple[Features, NDArray[np.float32]]:
    """The candidates' features, with rows to spare, and the situation. `left` is what is left of a count by now."""
    out, situation = np.zeros((_FEATURES + extra_rows, len(slots)), np.float32), np.zeros(_SITUATION, np.float32)
    _popularity(counters.reads, facts, left, now, slots, out)
    if current:
        _sequence(counters, facts, left, now, slots, current, out[_SEQUENCE:], situation)
    if len(read):
        # The article being read may or may not have been reported yet, and that must make no difference.
        earlier = len(read) - (read[-1] == current)
        _reader(counters, facts, left, now, slots, current, history[:earlier], read[:earlier], out, situation[6:])
    situation[11] = counters.reads[0, ANY, M20] * left[M20] / 100
    _context(counters, left, slots, segments, out[_CONTEXT:], situation[15:])
    _squash(out.reshape(-1))
    _squash(situation)
    return out, situation


@kernel
def _squash(values: NDArray[np.float32]) -> None:
    """log2(1 + x), linear between powers of two: a float's bits, read as an integer."""
    bits = values.view(np.int32)
    for i in range(len(values)):
        values[i] += np.float32(1)
    for i in range(len(values)):
        values[i] = np.float32(bits[i] - (127 << 23)) * np.float32(2.0**-23)


@kernel
def _popularity(reads: Scores, facts: NDArray[Any], left: Scores, now: int, slots: Slots, out: Features) -> None:
    scales = 1000 * left / (reads[0] * left + 1)
    for i, slot in enumerate(slots):
        for column in range(len(left)):
            out[column, i] = reads[slot, ANY, column] * scales[ANY, column] * (1 + column)
        for row, column in enumerate((M1, M5, M20, H3)):
            out[6 + row, i] = reads[slot, ONWARD, column] * scales[ONWARD, column] * (1 + column)
        out[10, i] = 10 * (reads[slot, LEFT, H3] * left[H3] + 0.5) / (reads[slot, ANY, H3] * left[H3] + 1)
        out[11, i] = min(max(now - facts[slot]["born"], 0), 30 * DAY) / (10 * MINUTE)
        out[12, i] = min(max(now - facts[slot]["last_read"], 0), DAY) / MINUTE


@kernel
def _look_up(rows: Rows, row: int, slots: Slots, counts: Features) -> None:
    """A row's counts for the candidates, as [column, candidate]."""
    in_row, stored, _ = rows
    for i, slot in enumerate(slots):
        place = place_of(in_row, row, slot)
        for column in range(stored.shape[2]):
            counts[column, i] = stored[row, max(place, 0), column] * (place >= 0)


@kernel
def _add_share(
    counts: Features, column: int, total: float, left: float, weight: float, out: Features, row: int
) -> None:
    scale = np.float32(weight * 1000 * left / (total * left + 2))
    for i in range(counts.shape[1]):
        out[row, i] += counts[column, i] * scale


@kernel
def _sequence(
    counters: Counters,
    facts: NDArray[Any],
    left: Scores,
    now: int,
    slots: Slots,
    current: int,
    out: Features,
    situation: NDArray[np.float32],
) -> None:
    reads, _, follows, nearby, _, after_category, categories = counters
    counts, category = np.empty((3, len(slots)), np.float32), np.int64(facts[current]["category"])
    _look_up(follows, current, slots, counts)
    for column in range(3):
        _add_share(counts, column, follows.totals[current, column], left[c.NEXT[column]], 1.0, out, column)
    for i in range(len(slots)):
        out[3, i] = 4 * counts[2, i] * left[H3]
    _look_up(nearby, current, slots, counts)
    for column in range(2):
        _add_share(counts, column, nearby.totals[current, column], left[c.NEARBY[column]], 1.0, out, 5 + column)
    _look_up(after_category, category, slots, counts)
    for column in range(2):
        _add_share(
            counts, column, after_category.totals[category, column], left[c.CATEGORY[column]], 1.0, out, 8 + column
        )

    onward, everyone = reads[current, ONWARD, H3] * left[H3], reads[current, ANY, H12] * left[H12]
    for i, slot in enumerate(slots):
        place = place_of(follows.slots, np.int64(slot), np.int32(current))
        if place >= 0:
            out[4, i] = 1000 * follows.counts[slot, place, 2] * left[H3] / (onward + 2)
        place = place_of(nearby.slots, np.int64(slot), np.int32(current))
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


@kernel
def _reader(
    counters: Counters,
    facts: NDArray[Any],
    left: Scores,
    now: int,
    slots: Slots,
    current: int,
    history: History,
    read: Slots,
    features: Features,
    situation: NDArray[np.float32],
) -> None:
    reads, hourly, follows, nearby, _, _, categories = counters
    out, n = features[_READER:], len(read)
    visit, then = n, now  # where this visit starts in the history
    while visit and then - history[visit - 1]["at"] < VISIT:
        visit, then = visit - 1, history[visit - 1]["at"]
    last_visit = history[visit - 1]["at"] if visit else 0

    counts = np.empty((3, len(slots)), np.float32)
    if visit < n and read[-1]:
        _look_up(follows, np.int64(read[-1]), slots, counts)
        _add_share(counts, 2, follows.totals[read[-1], 2], left[H3], 1.0, out, 0)
    usual = np.empty(len(slots), np.float32)
    for i, slot in enumerate(slots):
        usual[i] = reads[slot, ANY, H12] / (reads[0, ANY, H12] + 1e-9)
    first = max(0, n - _RECENT_READS)
    for j in range(first, n):
        total = nearby.totals[read[j], 1]
        if total > 0:
            _look_up(nearby, np.int64(read[j]), slots, counts)
            if j >= visit:
                _add_share(counts, 0, nearby.totals[read[j], 0], left[H1], 1 / (n - max(visit, first)), out, 1)
            _add_share(counts, 1, total, left[H12], 1 / (n - first), out, 2)
            for i in range(len(slots)):
                lift = np.float32(4) * (counts[1, i] + np.float32(1)) / (np.float32(total) * usual[i] + np.float32(1))
                out[3, i] += lift / np.float32(n - first)
                out[4, i] = max(out[4, i], lift)

    taste, hours = np.zeros((2, len(categories)), np.float32), np.zeros(c.HOURS_KEPT, np.float32)
    known = in_a_day = 0
    for j in range(max(0, n - _TASTE_READS), n):
        age = max(now - history[j]["at"], 0)
        in_a_day += age < DAY
        if j < visit and age < (c.HOURS_KEPT - 1) * HOUR:
            hours[history[j]["at"] // HOUR % c.HOURS_KEPT] += 1
        if read[j]:
            known += 1
            taste[0, facts[read[j]]["category"]] += 1
            taste[1, facts[read[j]]["category"]] += 1 / (1 + age / HOUR)
            everyone = reads[read[j], ANY, H12]
            situation[6] += 1000 * everyone / (reads[0, ANY, H12] + 1e-9)
            situation[7] += 10 * (reads[read[j], ONWARD, H12] + 0.5) / (everyone + 1)
            situation[8] += min(max(history[j]["at"] - facts[read[j]]["born"], 0), 2 * DAY) / HOUR
    for i, slot in enumerate(slots):
        category = facts[slot]["category"]
        if category:
            expected = known * categories[-1, category] / (categories[-1, -1] + 1e-9)
            out[5, i] = 30 * taste[0, category] / (known + 1)
            out[6, i] = 4 * (taste[0, category] + 0.3) / (expected + 0.3)
            out[7, i] = 10 * taste[1, category]
        out[10, i] = 0 < last_visit < facts[slot]["born"]
    for hour in range(c.HOURS_KEPT):
        if hours[hour]:
            scale, last = 200 / (hourly[0, hour] + 1), hour == last_visit // HOUR % c.HOURS_KEPT
            for i, slot in enumerate(slots):
                out[8, i] += hours[hour] * hourly[slot, hour] * scale
                out[9, i] += last * hourly[slot, hour] * scale

    situation[0], situation[1], situation[2] = n, n - visit, in_a_day
    situation[3] = max(now - history[-1]["at"], 0) / (10 * SECOND) if visit < n else 0
    situation[4] = min(max(now - last_visit, 0), 7 * DAY) / HOUR if visit else 0
    for row in range(6, 9):
        situation[row] /= max(known, 1)


@kernel
def _context(
    counters: Counters,
    left: Scores,
    slots: Slots,
    segments: NDArray[np.int64],
    out: Features,
    situation: NDArray[np.float32],
) -> None:
    """Lifts: a candidate's reads in the reader's segment, over those that the segment's size would explain."""
    reads, rows = counters.reads, counters.segment
    kinds = (ANY, ANY, ONWARD, ANY)
    counts, usual = np.empty((4, len(slots)), np.float32), np.empty((4, len(slots)), np.float32)
    for column in range(4):
        half_life = c.SEGMENT[column]
        scale = 1 / (reads[0, kinds[column], half_life] + 1e-9)
        for i, slot in enumerate(slots):
            usual[column, i] = reads[slot, kinds[column], half_life] * scale
    out[:2] = 4
    for name, segment in enumerate(segments):
        if rows.totals[segment, 3] == 0:
            out[2 + 2 * name : 4 + 2 * name] = 4
            continue
        _look_up(rows, segment, slots, counts)
        for column in range(4):
            total, one = np.float32(rows.totals[segment, column]), np.float32(min(1 / left[c.SEGMENT[column]], 1e30))
            for i in range(len(slots)):
                counts[column, i] = (counts[column, i] + one) / (total * usual[column, i] + one)
        for i in range(len(slots)):
            out[0, i] *= np.sqrt(counts[0, i])
            out[1, i] *= np.sqrt(counts[1, i])
            out[2 + 2 * name, i], out[3 + 2 * name, i] = 4 * counts[3, i], 4 * counts[2, i]
        situation[2 * name] = 30 * rows.totals[segment, 3] / (reads[0, ANY, H12] + 1e-9)
        situation[2 * name + 1] = 10 * rows.totals[segment, 2] / (rows.totals[segment, 0] + 1e-9)
