"""Features of a candidate and the reader's earlier reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel, wide
from scarec.signals import counters as c
from scarec.signals.arrays import Scores, Slots
from scarec.signals.counters import ANY, H1, H3, H12, ONWARD, Counters
from scarec.signals.features.names import Above, Names, Reason
from scarec.signals.features.shares import Features, Numbers, add_share, look_up
from scarec.signals.history import History
from scarec.signals.reads import VISIT
from scarec.times import DAY, HOUR, SECOND

RECENT_READS, _TASTE_READS = 12, 100

NAMES = Names("taste")
_PREVIOUS, _IN_VISIT, _IN_HISTORY = map(NAMES.add, ("next after previous", "nearby in visit", "nearby in history"))
_LIFT, _STRONGEST_LIFT = map(NAMES.add, ("nearby lift", "strongest nearby lift"))
_TASTE, _TASTE_LIFT, _RECENT_TASTE = map(NAMES.add, ("taste", "taste lift", "recent taste"))
_PASSED, _PASSED_LAST, _NEW = map(NAMES.add, ("passed over", "passed over last visit", "new since last visit"))

SITUATION = Names()
_READS, _VISIT_READS, _DAY_READS = map(SITUATION.add, ("reads", "reads in visit", "reads in a day"))
_SINCE_READ, _SINCE_VISIT = map(SITUATION.add, ("since previous read", "since last visit"))
_MAINSTREAM, _ONWARD_TASTE, _AGE_TASTE = map(SITUATION.add, ("mainstream", "onward taste", "age taste"))

REASONS = (
    Reason("More from {category}, which you often read", Above("taste lift", 3.5)),
    Reason("Read by people who read what you read", Above("nearby lift", 3.2)),
)


@kernel
def describe(
    counters: Counters,
    facts: NDArray[Any],
    left: Scores,
    now: int,
    slots: Slots,
    numbers: Numbers,
    history: History,
    read: Slots,
    out: Features,
    situation: NDArray[np.float32],
) -> None:
    reads, hourly, follows, nearby, _, _, categories, _, _ = counters
    n = len(read)
    visit, then = n, now  # where this visit starts in the history
    while visit and then - history[visit - 1]["at"] < VISIT:
        visit, then = visit - 1, history[visit - 1]["at"]
    last_visit = history[visit - 1]["at"] if visit else 0

    counts = np.empty((len(c.NEXT), len(slots)), np.float32)
    if visit < n and read[-1]:
        look_up(follows, wide(read[-1]), numbers, counts)
        add_share(counts, 2, follows.totals[read[-1], 2], left[H3], 1.0, out, _PREVIOUS)
    usual = np.empty(len(slots), np.float32)
    for i, slot in enumerate(slots):
        usual[i] = reads[slot, ANY, H12] / (reads[0, ANY, H12] + 1e-9)
    first = max(0, n - RECENT_READS)
    for j in range(first, n):
        total = nearby.totals[read[j], 1]
        if total > 0:
            look_up(nearby, wide(read[j]), numbers, counts)
            if j >= visit:
                add_share(counts, 0, nearby.totals[read[j], 0], left[H1], 1 / (n - max(visit, first)), out, _IN_VISIT)
            add_share(counts, 1, total, left[H12], 1 / (n - first), out, _IN_HISTORY)
            for i in range(len(slots)):
                lift = np.float32(4) * (counts[1, i] + np.float32(1)) / (np.float32(total) * usual[i] + np.float32(1))
                out[_LIFT, i] += lift / np.float32(n - first)
                out[_STRONGEST_LIFT, i] = max(out[_STRONGEST_LIFT, i], lift)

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
            situation[_MAINSTREAM] += 1000 * everyone / (reads[0, ANY, H12] + 1e-9)
            situation[_ONWARD_TASTE] += 10 * (reads[read[j], ONWARD, H12] + 0.5) / (everyone + 1)
            situation[_AGE_TASTE] += min(max(history[j]["at"] - facts[read[j]]["born"], 0), 2 * DAY) / HOUR
    for i, slot in enumerate(slots):
        category = facts[slot]["category"]
        if category:
            expected = known * categories[-1, category] / (categories[-1, -1] + 1e-9)
            out[_TASTE, i] = 30 * taste[0, category] / (known + 1)
            out[_TASTE_LIFT, i] = 4 * (taste[0, category] + 0.3) / (expected + 0.3)
            out[_RECENT_TASTE, i] = 10 * taste[1, category]
        out[_NEW, i] = 0 < last_visit < facts[slot]["born"]
    for hour in range(c.HOURS_KEPT):
        if hours[hour]:
            scale, last = 200 / (hourly[0, hour] + 1), hour == last_visit // HOUR % c.HOURS_KEPT
            for i, slot in enumerate(slots):
                out[_PASSED, i] += hours[hour] * hourly[slot, hour] * scale
                out[_PASSED_LAST, i] += last * hourly[slot, hour] * scale

    situation[_READS], situation[_VISIT_READS], situation[_DAY_READS] = n, n - visit, in_a_day
    situation[_SINCE_READ] = max(now - history[-1]["at"], 0) / (10 * SECOND) if visit < n else 0
    situation[_SINCE_VISIT] = min(max(now - last_visit, 0), 7 * DAY) / HOUR if visit else 0
    for row in (_MAINSTREAM, _ONWARD_TASTE, _AGE_TASTE):
        situation[row] /= max(known, 1)
