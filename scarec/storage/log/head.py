"""A publisher's head: where its log stands, and what its stored snapshot was made with."""

from secrets import randbits
from typing import NamedTuple

from scarec.signals.layout import LAYOUT
from scarec.times import HOUR

AT_ONCE = 1  # as `remake_at`


class Head(NamedTuple):
    logged: int  # positions, as are the next four
    folded: int
    archived: int
    created: int
    deleting: int  # where its deletion began, or 0
    clock: int  # the newest impression's time, or 0
    impressions: int  # logged in all
    logged_bytes: int
    trimmed_bytes: int
    archived_bytes: int
    stamped: int  # the latest wall time of any write
    generation: int  # changes whenever the snapshot is replaced by one that does not follow from it
    layout: int
    max_live: int
    remake_at: int  # from this time on the snapshot should be made anew; 0 for never

    @property
    def backlog(self) -> int:
        return self.logged_bytes - self.trimmed_bytes

    @property
    def is_readable(self) -> bool:
        return not self.folded or self.layout == LAYOUT

    def is_outdated(self, now: int) -> bool:
        """Whether the snapshot has another layout, is a stand-in, or was made under a clock that has gone back."""
        return bool(self.folded) and (not self.is_readable or 0 < self.remake_at <= now or self.stamped > now + HOUR)


def new_generation() -> str:
    return str(randbits(48) + 1)
