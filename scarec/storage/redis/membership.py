"""Shares the publishers out among the processes of one kind that are alive."""

import secrets
import time
from contextlib import suppress
from threading import Thread

from xxhash import xxh3_64_intdigest

from scarec.storage.redis import keys
from scarec.storage.redis.connection import UNAVAILABLE, Redis
from scarec.times import MINUTE, SECOND

HEARTBEAT, SILENCE = 0.5, 2.0  # seconds


class Membership:
    """Two members may both claim a publisher for a moment. That wastes work; it must not be able to do harm."""

    def __init__(self, client: Redis, group: str) -> None:
        self._client, self._key = client, keys.MEMBERS + group
        self._name = secrets.token_hex(8).encode()
        self._members = [self._name]
        self._beat()
        Thread(target=self._keep_beating, daemon=True).start()

    def owns(self, publisher: str) -> bool:
        """Rendezvous hashing: when a member comes or goes, only its own publishers move."""
        return self._name == max(self._members, key=lambda member: xxh3_64_intdigest(member + publisher.encode()))

    def _beat(self) -> None:
        with suppress(*UNAVAILABLE):
            pipeline = self._client.pipeline(transaction=False)
            pipeline.zremrangebyscore(self._key, "-inf", time.time() - SILENCE)
            pipeline.zremrangebyscore(self._key, time.time() + MINUTE / SECOND, "+inf")  # the clock has gone back
            pipeline.zadd(self._key, {self._name: time.time()})
            pipeline.zrange(self._key, 0, -1)
            self._members = list({self._name, *pipeline.execute(raise_on_error=False)[-1]})

    def _keep_beating(self) -> None:
        while True:
            time.sleep(HEARTBEAT)
            self._beat()
