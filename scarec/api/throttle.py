"""Counts what a visitor has done lately, without keeping who they are."""

import mmap
import secrets

from xxhash import xxh3_128_intdigest

_COUNT_BITS = 24
_MAX_COUNT = (1 << _COUNT_BITS) - 1


class RecentCounts:
    """A table of fixed size in memory that all workers share, if it is made before they fork.

    It holds hashes under a random seed, and neither reaches Redis or a disk. Two things in one cell displace each
    other, and two workers may count as one: either way the count errs low, so that no call is wrongly refused.
    """

    def __init__(self, cells: int = 2**20) -> None:
        self._cells = memoryview(mmap.mmap(-1, 8 * cells)).cast("Q")
        self._seed = secrets.randbits(64)

    def add(self, thing: str, now: int, window: int, times: int = 1) -> int:
        """How often `thing` has been added in its current window, this time included."""
        cell, tag, count = self._find(thing, now, window)
        count = min(count + times, _MAX_COUNT)
        self._cells[cell] = tag << _COUNT_BITS | count
        return count

    def count(self, thing: str, now: int, window: int) -> int:
        return self._find(thing, now, window)[2]

    def take(self, thing: str, now: int, window: int) -> bool:
        """Uses up one addition of this window, or of the last if this has had none. False if there is none left."""
        for then in (now, now - window):
            cell, tag, count = self._find(thing, then, window)
            if count:
                self._cells[cell] = tag << _COUNT_BITS | count - 1
                return True
        return False

    def _find(self, thing: str, now: int, window: int) -> tuple[int, int, int]:
        digest = xxh3_128_intdigest(thing.encode(), self._seed)
        cell, phase = (digest >> 64) % len(self._cells), digest % window  # so that windows do not all end together
        tag = (digest + (now + phase) // window) % (1 << 64 - _COUNT_BITS)
        stored = self._cells[cell]
        return cell, tag, stored & _MAX_COUNT if stored >> _COUNT_BITS == tag else 0
