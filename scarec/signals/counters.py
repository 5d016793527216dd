"""Counts that fade with time.

A read at time t adds 2^((t - origin) / half-life). Nothing has to be touched as time passes, a late read weighs what
it should, and shares need no correction. The origin moves on every hour, which keeps the numbers in range.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel, wide
from scarec.signals import outcomes, rows
from scarec.signals.arrays import Mask, Scores, Slots, grown
from scarec.signals.history import Keys
from scarec.signals.live import find
from scarec.signals.reads import Indices
from scarec.signals.rows import CountRows, add
from scarec.times import HOUR, MINUTE

HALF_LIVES = np.array([MINUTE, 5 * MINUTE, 20 * MINUTE, HOUR, 3 * HOUR, 12 * HOUR], np.float64)
M1, M5, M20, H1, H3, H12 = range(len(HALF_LIVES))
HOURS_KEPT = 32

# What a read of an article counts as: any read, one that continues a visit, one that its reader went on from.
ANY, ONWARD, LEFT = range(3)

# The half-lives of each table's columns.
NEXT = (M20, M5, H3, H12)
NEARBY = (H1, H12)
SEGMENT = (H1, M5, H1, H12)  # the third column counts only reads that continue a visit
CATEGORY = (M20, H3)


class Counters(NamedTuple):
    reads: NDArray[np.float64]  # [slot, kind, half-life]; slot 0 holds the sum
    hourly: NDArray[np.float32]  # [slot, hour % HOURS_KEPT], not decayed; slot 0 holds the sum
    next: CountRows  # by article: what was read right after it in a visit
    nearby: CountRows  # by article: what was read within the next ten reads
    segment: CountRows  # by segment: what its readers read
    after_category: CountRows  # by category: what was read right after an article of it
    # Sections outlast articles, so these two fade as slowly as outcomes. The last row and column hold the sums.
    categories: NDArray[np.float64]  # [category, category read next]
    segment_categories: NDArray[np.float64]  # [segment, category]
    outcomes: NDArray[np.float64]  # [slot, column of `outcomes.py`]; slot 0 holds the sum


def new_counters() -> Counters:
    return Counters(
        reads=np.zeros((1, 3, len(HALF_LIVES))),
        hourly=np.zeros((1, HOURS_KEPT), np.float32),
        next=rows.new_rows(64, len(NEXT)),
        nearby=rows.new_rows(128, len(NEARBY)),
        segment=rows.new_rows(256, len(SEGMENT)),
        after_category=rows.new_rows(128, len(CATEGORY)),
        categories=np.zeros((2, 2)),
        segment_categories=np.zeros((2, 2)),
        outcomes=np.zeros((1, len(outcomes.COLUMNS))),
    )


def with_room(counters: Counters, articles: int, segments: int, categories: int) -> Counters:
    reads, hourly, next, nearby, segment, after_category, pairs, by_segment, earned = counters
    if len(reads) >= articles and len(segment.slots) >= segments and len(after_category.slots) >= categories:
        return counters
    segments, categories = (-(-count // 32) * 32 for count in (segments, categories))
    return Counters(
        grown(reads, articles),
        grown(hourly, articles),
        rows.grown_rows(next, articles),
        rows.grown_rows(nearby, articles),
        rows.grown_rows(segment, segments),
        rows.grown_rows(after_category, categories),
        _grown_before_sums(pairs, categories, categories),
        _grown_before_sums(by_segment, segments, categories),
        grown(earned, articles),
    )


def _grown_before_sums(table: Scores, *sizes: int) -> Scores:
    for axis, size in enumerate(sizes):
        table = np.insert(table, [-1] * max(0, size + 1 - table.shape[axis]), 0, axis)
    return np.ascontiguousarray(table)


def fading(elapsed: int) -> Scores:
    """What is left of a count after this time, at each half-life."""
    return np.exp2(-elapsed / HALF_LIVES)


def move_origin(counters: Counters, old: int, new: int) -> None:
    factors = fading(new - old)
    counters.reads[:] *= factors
    counters.reads[counters.reads < rows.NEGLIGIBLE] = 0
    for array in (counters.categories, counters.segment_categories, counters.outcomes):
        outcomes.fade(array, old, new)
    for table, columns in _tables(counters):
        rows.decay(table, factors[list(columns)])
    hours = np.arange(max(old // HOUR + 1, new // HOUR + 1 - HOURS_KEPT), new // HOUR + 1)
    counters.hourly[:, hours % HOURS_KEPT] = 0


def retire(counters: Counters, slots: Slots, retired: Mask) -> None:
    counters.reads[slots] = counters.hourly[slots] = counters.outcomes[slots] = 0
    rows.clear_rows(counters.next, slots)
    rows.clear_rows(counters.nearby, slots)
    for table, _ in _tables(counters):
        rows.forget(table, retired)


def move_reads(counters: Counters, slot: int, into: int) -> None:
    for array in (counters.reads, counters.hourly, counters.outcomes):
        array[into] += array[slot]
        array[slot] = 0


def forget_categories(counters: Counters, numbers: list[int]) -> None:
    rows.clear_rows(counters.after_category, numbers)
    counters.categories[numbers] = counters.categories[:, numbers] = counters.segment_categories[:, numbers] = 0


def forget_segments(counters: Counters, numbers: list[int]) -> None:
    rows.clear_rows(counters.segment, numbers)
    counters.segment_categories[numbers] = 0


def _tables(counters: Counters) -> list[tuple[CountRows, tuple[int, ...]]]:
    tables = counters.next, counters.nearby, counters.segment, counters.after_category
    return list(zip(tables, (NEXT, NEARBY, SEGMENT, CATEGORY), strict=True))


@kernel
def _weigh(elapsed: int, weights: Scores) -> None:
    for column in range(len(HALF_LIVES)):
        weight = np.exp2(elapsed / HALF_LIVES[column])
        weights[column] = weight if weight > rows.NEGLIGIBLE else 0


@kernel
def count_reads(
    counters: Counters,
    origin: int,
    facts: NDArray[Any],
    index: Keys,
    start: int,
    article: Keys,
    at: NDArray[np.int64],
    counted: Mask,
    discounted: Mask,
    first_link: Indices,
    links: NDArray[Any],
    segments: NDArray[np.int16],
) -> int:
    """Counts reads from `start` on. Stops at the first whose article is not live, and returns its place."""
    reads, hourly, next, nearby, segment, after_category, categories, by_segment, earned = counters
    own, later, amounts = np.empty(len(HALF_LIVES)), np.empty(len(HALF_LIVES)), np.empty(max(len(SEGMENT), len(NEXT)))
    for i in range(start, len(at)):
        if not counted[i]:
            continue
        slot = find(index, article[i])
        if slot == 0:
            return i
        fact = facts[slot]
        fact["last_read"] = max(fact["last_read"], at[i])
        if not fact["dated"] and not 0 < fact["born"] <= at[i]:
            fact["born"] = at[i]
        weight = outcomes.weight_at(origin, at[i])
        for row in (0, slot):
            earned[row, outcomes.READS] += weight
            earned[row, outcomes.UNPROMPTED] += weight * (not discounted[i])
        is_popular = not discounted[i]
        if is_popular and origin // HOUR - at[i] // HOUR < HOURS_KEPT:
            hourly[slot, at[i] // HOUR % HOURS_KEPT] += 1
            hourly[0, at[i] // HOUR % HOURS_KEPT] += 1
        _weigh(at[i] - origin, own)
        onward = False

        for link in links[first_link[i] : first_link[i + 1]]:
            source, target, weights = find(index, link["article"]), slot, own
            if source == 0 or source == slot:  # the same page, read under another id
                continue
            if link["gap"] < 0:  # this read came late: the step leads away from it, at the other read's time
                source, target, weights = target, source, later
                _weigh(at[i] - link["gap"] - origin, later)
            for column in range(len(NEARBY)):
                amounts[column] = weights[NEARBY[column]]
            add(nearby, source, target, amounts)
            if not link["adjacent"]:
                continue
            onward |= target == slot
            for column in range(len(NEXT)):
                amounts[column] = weights[NEXT[column]]
            add(next, source, target, amounts)
            left, entered = facts[source]["category"], facts[target]["category"]
            for column in range(len(CATEGORY)):
                amounts[column] = weights[CATEGORY[column]]
            add(after_category, left, target, amounts)
            for row in (wide(left), len(categories) - 1):
                categories[row, entered] += weight
                categories[row, len(categories) - 1] += weight
            for column in range(len(HALF_LIVES) if is_popular else 0):
                reads[target, ONWARD, column] += weights[column]
                reads[0, ONWARD, column] += weights[column]
                reads[source, LEFT, column] += weights[column]

        if not is_popular:
            continue
        for column in range(len(HALF_LIVES)):
            reads[slot, ANY, column] += own[column]
            reads[0, ANY, column] += own[column]
        for column in range(len(SEGMENT)):
            amounts[column] = own[SEGMENT[column]]
        amounts[2] *= onward
        by_segment[-1, fact["category"]] += weight
        by_segment[-1, -1] += weight
        for place in range(segments.shape[1]):
            if segments[i, place] == 0:
                break
            add(segment, wide(segments[i, place]), slot, amounts)
            by_segment[segments[i, place], fact["category"]] += weight
            by_segment[segments[i, place], -1] += weight
    return len(at)
