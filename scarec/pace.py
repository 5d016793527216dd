"""The pause between batches, each of which costs something for every busy publisher, however little it has sent."""

from typing import NamedTuple


class Pace(NamedTuple):
    """In seconds."""

    each_publisher: float
    longest: float

    def pause(self, busy_publishers: int, shortest: float = 0) -> float:
        return max(shortest, min(self.each_publisher * busy_publishers, self.longest))
