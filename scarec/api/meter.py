"""Counts in a worker's memory and adds them up in Redis, so that one scrape covers every worker on every host."""

import json
import time
from bisect import bisect_left
from collections import defaultdict
from threading import Lock
from typing import TypeAlias

import falcon

from scarec.storage.redis.connection import Redis

BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 10.0)  # seconds
KEY = "scarec:metrics"

Series: TypeAlias = tuple[str | int, ...]  # a name and its labels' values


class Meter:
    """Also Falcon middleware, which times every request."""

    def __init__(self, client: Redis) -> None:
        self._client = client
        self.counts: defaultdict[Series, float] = defaultdict(float)
        self._flushed: dict[Series, float] = {}
        self._flushing = Lock()

    def process_request(self, req: falcon.Request, resp: falcon.Response) -> None:
        req.env["scarec.started"] = time.perf_counter()

    def process_response(self, req: falcon.Request, resp: falcon.Response, resource: object, succeeded: bool) -> None:
        seconds, route = time.perf_counter() - req.env["scarec.started"], req.uri_template or "other"
        self.counts["requests", route, resp.status_code, bisect_left(BUCKETS, seconds)] += 1
        self.counts["seconds", route] += seconds

    def flush(self) -> None:
        with self._flushing:  # the counts only ever grow, so counting needs no lock
            counts = self.counts.copy()
            pipeline = self._client.pipeline(transaction=False)
            for series, count in counts.items():
                if added := count - self._flushed.get(series, 0):
                    pipeline.hincrbyfloat(KEY, json.dumps(series), added)
            pipeline.execute()
            self._flushed = counts

    def forget(self, publisher: str) -> None:
        for series in self.totals():
            if series[0] not in ("requests", "seconds") and series[1] == publisher:
                self._client.hdel(KEY, json.dumps(series))

    def totals(self) -> dict[Series, float]:
        return {tuple(json.loads(series)): float(count) for series, count in self._client.hgetall(KEY).items()}
