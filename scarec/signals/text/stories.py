"""Near-duplicates: agency copy under several titles, and the growing versions of a live blog.

A text's fingerprint is the smallest hashes of its runs of three words. That is a fair sample of those runs, so two
fingerprints tell how much of the shorter text is in the longer one.
"""

from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from scarec.signals.text.terms import Hashes

SIZE = 48
MIN_WORDS = 20
LONG_WORDS = 80  # a shorter text may be a stock phrase, such as a call to subscribe
SHARED, SHARED_IF_SHORT = 0.6, 0.85  # of the shorter text
MIN_SAMPLE = 12  # so a text is no duplicate of one that is over four times as long
PROBES = 6  # hashes by which a text can be found
MAX_REMEMBERED = 100_000

_MIX = np.uint64(0x9E3779B97F4A7C15)


def fingerprint(terms: list[int], salt: int = 0) -> list[int]:
    """Texts with different salts never match."""
    hashes = np.array(terms, np.uint64)
    runs = (((hashes[:-2] + np.uint64(salt)) * _MIX + hashes[1:-1]) * _MIX + hashes[2:]) * _MIX
    return sorted(set((runs >> np.uint64(32)).tolist()))[:SIZE]


def are_duplicates(one: Hashes, other: Hashes) -> bool:
    horizon = min(one[-1], other[-1])  # below it, both fingerprints hold every run
    sample = min(np.count_nonzero(one <= horizon), np.count_nonzero(other <= horizon))
    shared = len(set(one.tolist()).intersection(other.tolist()))
    needed = SHARED if min(len(one), len(other)) == SIZE else SHARED_IF_SHORT
    return bool(sample >= MIN_SAMPLE and shared >= needed * sample)


class _Known(NamedTuple):
    fingerprint: bytes
    story: int


class Stories:
    """Numbers the stories of the texts that it has seen lately."""

    def __init__(self) -> None:
        self._newer: dict[int, _Known] = {}
        self._older: dict[int, _Known] = {}

    def remember(self, hashes: Hashes, story: int) -> None:
        if len(self._newer) >= PROBES * MAX_REMEMBERED:
            self._newer, self._older = {}, self._newer
        self._newer.update(dict.fromkeys(hashes[:PROBES].tolist(), _Known(hashes.tobytes(), story)))

    def assign(self, hashes: Hashes) -> int:
        """A text that matches none gets a number too, as its copies may be yet to come."""
        if not len(hashes):
            return 0
        found = (self._newer.get(probe) or self._older.get(probe) for probe in hashes.tolist())
        candidates = dict.fromkeys(filter(None, found))
        matches = (story for known, story in candidates if are_duplicates(hashes, np.frombuffer(known, "<u4")))
        story = next(matches, 0) or xxh3_64_intdigest(hashes.tobytes()) >> 11 or 1  # exact as a JSON number
        self.remember(hashes, story)
        return story
