"""When a publisher's checkpoint is due to be replaced."""

from dataclasses import dataclass

from scarec.times import HOUR

# What a starting process spends on each, in bytes of a checkpoint that it could load meanwhile.
_ANY_CHECKPOINT = 2**19
_ANY_DELTA = 2**11
_HOURS = 24  # cost as much as the checkpoint: each new hour makes a pass over all the counters, however few its reads


@dataclass
class CheckpointAge:
    """How much has been folded since a checkpoint."""

    size: int = 0
    origin: int = 0  # of its signals
    delta_bytes: int = 0

    def add_delta(self, size: int) -> None:
        self.delta_bytes += size + _ANY_DELTA

    def is_due(self, origin: int) -> bool:
        """Whether the deltas would take a starting process longer to load than a new checkpoint."""
        return self.delta_bytes / max(self.size, _ANY_CHECKPOINT) + (origin - self.origin) / HOUR / _HOURS > 1
