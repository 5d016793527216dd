"""Whether any process of a kind is alive, so that no request waits for one that is not."""

import time
from contextlib import suppress
from threading import Thread
from typing import Literal

from scarec.storage.redis import keys
from scarec.storage.redis.connection import UNAVAILABLE, Redis
from scarec.times import MINUTE, SECOND

Follower = Literal["stream", "archiver"]

BEAT = 0.5  # seconds

_SILENCE: dict[Follower, int] = {"stream": 3 * SECOND, "archiver": 5 * SECOND}  # the archiver runs at low priority


def _key(follower: Follower) -> str:
    return keys.PULSE + follower


def keep_beating(client: Redis, follower: Follower, folder_id: str = "") -> None:
    def beat() -> None:
        while True:
            with suppress(*UNAVAILABLE):
                client.set(_key(follower), folder_id, px=_SILENCE[follower])
            time.sleep(BEAT)

    Thread(target=beat, daemon=True).start()


def expect_followers(client: Redis) -> None:
    """They may be starting together with the caller."""
    for follower in _SILENCE:
        with suppress(*UNAVAILABLE):
            if not client.pexpire(_key(follower), MINUTE):
                client.set(_key(follower), "", px=MINUTE, nx=True)


def forget_pulses(client: Redis) -> None:
    with suppress(*UNAVAILABLE):
        client.delete(*map(_key, _SILENCE))


def pulse(client: Redis, follower: Follower) -> str | None:
    """What one that is alive says of its data folder, or None if none is."""
    folder_id = client.get(_key(follower))
    return None if folder_id is None else str(folder_id.decode())
