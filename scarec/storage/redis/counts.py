"""The API workers' counts, added up."""

import json
from collections.abc import Mapping
from typing import TypeAlias

from scarec.storage.redis import keys
from scarec.storage.store import Store

Series: TypeAlias = tuple[str | int, ...]  # a name and its labels' values


class Counts:
    def __init__(self, store: Store) -> None:
        self._client = store.client

    def add(self, counts: Mapping[Series, float]) -> None:
        pipeline = self._client.pipeline(transaction=False)
        for series, count in counts.items():
            if count:
                pipeline.hincrbyfloat(keys.METRICS, json.dumps(series), count)
        pipeline.execute()

    def all(self) -> dict[Series, float]:
        return {tuple(json.loads(name)): float(count) for name, count in self._client.hgetall(keys.METRICS).items()}

    def forget(self, publisher: str) -> None:
        for series in self.all():
            if series[0] not in ("requests", "seconds") and series[1] == publisher:
                self._client.hdel(keys.METRICS, json.dumps(series))
