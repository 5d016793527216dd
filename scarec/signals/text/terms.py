"""An article's terms, as `Article.terms` stores them.

They are raw counts. Weights depend on how rare a term is, which the first articles of a site cannot know yet.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

Hashes: TypeAlias = NDArray[np.uint32]

FORMAT = 1
STEM = 6  # letters: cutting words short joins their inflections in any language
MAX_TERMS = 384  # news puts what matters first
MAX_COUNT = 255
TERM_SHIFT = 8  # an entry is a term's 24-bit hash above its count or weight

_NONE: Hashes = np.frombuffer(b"", "<u4")


def term_of(word: str) -> int:
    return xxh32_intdigest((word[:STEM] if word.isalpha() else word).encode()) >> TERM_SHIFT


class Terms(NamedTuple):
    entries: Hashes
    fingerprint: Hashes  # see stories.py

    @classmethod
    def unpack(cls, packed: bytes) -> "Terms":
        if not packed or packed[0] != FORMAT:
            return cls(_NONE, _NONE)
        hashes = np.frombuffer(packed, "<u4", offset=4)
        return cls(hashes[packed[1] :], hashes[: packed[1]])


def pack_terms(counts: Counter[int], fingerprint: Iterable[int] = ()) -> bytes:
    """Four bytes of header, the fingerprint, then the first terms."""
    if not counts:
        return b""
    hashes = list(fingerprint)
    header = bytes((FORMAT, len(hashes), 0, 0))
    hashes += [term << TERM_SHIFT | min(count, MAX_COUNT) for term, count in islice(counts.items(), MAX_TERMS)]
    return header + np.array(hashes, "<u4").tobytes()


class Frequencies:
    """In how many articles each term occurs. Terms share the cells of a table, so its size is fixed."""

    def __init__(self, bits: int) -> None:
        self.table = np.zeros(1 << bits, np.uint32)
        self.articles = 0

    def add(self, entries: Hashes) -> None:
        if len(entries):
            self.table[(entries >> TERM_SHIFT) & (len(self.table) - 1)] += 1
            self.articles += 1

    def rarity(self, terms: Hashes) -> NDArray[np.float64]:
        """The inverse document frequency."""
        rarity: NDArray[np.float64] = np.log((self.articles + 1) / self.table[terms & (len(self.table) - 1)].clip(1))
        return rarity
