"""Kernels over TF-IDF vectors.

A vector is a row of entries, heaviest first and ended by 0. An entry is a term above an 8-bit weight, and the row's
scale turns those weights into a vector of length 1.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel
from scarec.signals.arrays import Scores, Slots
from scarec.signals.prefetch import prefetch
from scarec.signals.text.terms import Hashes, ManyTerms

Floats: TypeAlias = NDArray[np.float32]
Postings: TypeAlias = NDArray[np.int64]  # sorted: 24 bits of term, 8 of inverted weight, 24 of slot

WIDTH = 128  # the terms that a vector keeps
RARITY_POWER = 0.75  # below 1, a subject's common words keep a say beside its names
LONE_TERM = 0.5  # a term of one article matches nothing yet, but its story may be about to break
POSTED_TERMS = 64  # by which an article can be found

_SIEVE = np.uint32(1 << 14)
_SHORT = 15  # terms: a headline has no more
_BY_COUNT = 1 + np.log(np.arange(256).clip(1))


@kernel
def weigh_all(
    terms: ManyTerms, slots: Slots, frequencies: Hashes, rarities: Scores, rows: Hashes, scales: Floats
) -> None:
    for i, slot in enumerate(slots):
        scales[slot] = _weigh(terms.entries[terms.starts[i] : terms.starts[i + 1]], frequencies, rarities, rows[slot])


@kernel
def _weigh(entries: Hashes, frequencies: Hashes, rarities: Scores, row: Hashes) -> float:
    """Makes a row from counted terms and returns its scale. `rarities` is indexed by frequency."""
    row[:] = 0
    if len(entries) == 0:
        return 0.0
    weights = np.empty(len(entries))
    for i, entry in enumerate(entries):
        frequency = int(frequencies[(entry >> 8) & (len(frequencies) - 1)])
        weights[i] = _BY_COUNT[entry & 255] * rarities[min(frequency, len(rarities) - 1)]
    levels = (weights * (254 / weights.max())).astype(np.int64) + 1
    # A counting sort, as there are only 255 levels.
    sizes = np.zeros(257, np.int64)
    for level in levels:
        sizes[256 - level] += 1
    places, squares = sizes.cumsum(), 0.0
    for i, level in enumerate(levels):
        place = places[255 - level]
        if place < len(row):
            row[place] = entries[i] >> 8 << 8 | level
            squares += level * level
        places[255 - level] += 1
    return float(squares**-0.5)


def rarities(articles: int) -> Scores:
    by_frequency: Scores = np.log((articles + 1) / np.arange(articles + 1).clip(1)) ** RARITY_POWER
    by_frequency[:2] *= LONE_TERM
    return by_frequency


@kernel
def mean_cosines(rows: Hashes, scales: Floats, sources: Slots, slots: Slots, depth: int) -> Scores:
    """Each slot's mean cosine to the sources, over the `depth` heaviest terms of each."""
    mask = 1023
    while mask < 8 * depth * len(sources):
        mask = 2 * mask + 1
    terms, weights = np.zeros(mask + 1, np.uint32), np.zeros(mask + 1, np.float32)
    maybe = np.zeros(_SIEVE, np.bool_)  # most terms are in no source, and this spares them the probing
    for slot in slots:
        prefetch(rows[slot, :_SHORT])
    for source in sources:
        for entry in rows[source, :depth]:
            if entry == 0:
                break
            at = (entry >> 8) & mask
            while terms[at] != 0 and terms[at] != entry | 255:
                at = (at + 1) & mask
            terms[at], maybe[(entry >> 8) % _SIEVE] = entry | 255, True
            weights[at] += (entry & 255) * scales[source] / len(sources)
    cosines, found = np.zeros(len(slots)), np.empty(WIDTH + 1, np.uint32)
    for i, slot in enumerate(slots):
        total = 0.0
        row, n = rows[slot], 0
        for place in range(depth if row[_SHORT] else _SHORT):
            found[n] = row[place]
            n += maybe[(row[place] >> 8) % _SIEVE]
        for entry in found[:n]:
            at = (entry >> 8) & mask
            while terms[at] != 0 and terms[at] != entry | 255:
                at = (at + 1) & mask
            total += weights[at] * (entry & 255)
        cosines[i] = total * scales[slot]
    return cosines


def postings_of(rows: Hashes, scales: Floats, slots: Slots) -> Postings:
    postings = _postings(rows, scales, slots)
    postings.sort()
    return postings


@kernel
def _postings(rows: Hashes, scales: Floats, slots: Slots) -> Postings:
    postings, n = np.empty(len(slots) * POSTED_TERMS, np.int64), 0
    for slot in slots:
        for entry in rows[slot, :POSTED_TERMS]:
            if entry == 0:
                break
            weight = max(1, int((entry & 255) * scales[slot] * 255))
            postings[n] = np.int64(entry >> 8) << 32 | (255 - weight) << 24 | slot
            n += 1
    return postings[:n].copy()


@kernel
def search(row: Hashes, settled: Postings, fresh: Postings, capacity: int, scan: int) -> tuple[Slots, Floats]:
    """The slots that share heavy terms with a row, each with a rough measure of how much.

    It reads only the `scan` heaviest postings of each term, which bounds the work however many articles there are.
    """
    sums, found, n = np.zeros(capacity, np.float32), np.empty(2 * len(row) * scan, np.int32), 0
    for postings in (settled, fresh):
        for entry in row:
            if entry == 0:
                break
            term = np.int64(entry >> 8)
            start = np.searchsorted(postings, term << 32)
            for posting in postings[start : start + scan]:
                if posting >> 32 != term:
                    break
                slot = posting & 0xFFFFFF
                found[n] = slot
                n += sums[slot] == 0
                sums[slot] += (255 - (posting >> 24 & 255)) * (entry & 255)
    return found[:n], sums[found[:n]]
