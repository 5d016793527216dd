"""The default strategy."""

from dataclasses import dataclass

from scarec.recommend.strategies.next import Next
from scarec.signals.snapshot import Snapshot


@dataclass(frozen=True)
class Ranker(Next):
    def ready(self, snapshot: Snapshot) -> bool:
        return "ranker" in snapshot.models
