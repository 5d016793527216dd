"""Gives reads and requests their context cluster, once there is a `clusters` model."""

from collections.abc import Mapping

import numpy as np
from msgspec import structs

from scarec.models.clusters import CLUSTER, Clusters
from scarec.signals.arrays import Slots
from scarec.signals.reads import Reads
from scarec.signals.segments import name_of
from scarec.signals.snapshot import Snapshot, View


class _Centres(View):
    models = ("clusters",)

    def __init__(self, snapshot: Snapshot) -> None:
        self.clusters = Clusters(snapshot.models["clusters"])

    def update(self, snapshot: Snapshot, slots: Slots) -> None:
        """Centres do not depend on articles."""


def cluster_of(snapshot: Snapshot, context: Mapping[str, str], now: int) -> int | None:
    if "clusters" not in snapshot.models:
        return None
    clusters = snapshot.view(_Centres).clusters
    return clusters.assign(map("=".join, context.items()), now) if clusters.can_place(context) else None


def with_clusters(reads: Reads, snapshot: Snapshot) -> Reads:
    """The same reads, each with the segment `cluster=N` in its context, in place of any that the portal sent."""
    if "clusters" not in snapshot.models or not len(reads):
        return reads
    numbers = snapshot.view(_Centres).clusters.assign_many(reads.contexts, reads.context, reads.at)
    pairs, context = np.unique(reads.context.astype(np.int64) << 16 | numbers, return_inverse=True)
    contexts = [
        (*(s for s in reads.contexts[pair >> 16] if name_of(s) != CLUSTER), f"{CLUSTER}={pair & 0xFFFF}")
        for pair in pairs.tolist()
    ]
    return structs.replace(reads, context=context.astype(np.int32), contexts=contexts)
