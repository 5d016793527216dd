"""Connecting to Redis, and the names of a publisher's keys."""

from typing import Any, TypeAlias

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from scarec.settings import SettingsError, no_service

FORMAT_VERSION = 1

Redis: TypeAlias = Any  # redis-py types each reply as the union of its blocking and async clients' replies
UNAVAILABLE = (redis.RedisError, redis.exceptions.RedisClusterException)


def connect(url: str, timeout: float = 30, single: type[redis.Redis] = redis.Redis) -> Redis:
    """A client that fails at once while Redis is away and reconnects by itself. `single` is for a lone Redis."""
    if not url:
        raise SettingsError(f"{no_service()} For a Redis of your own, set SCAREC_REDIS_URL.")
    options: dict[str, Any] = {
        "socket_timeout": timeout,
        "socket_connect_timeout": min(timeout, 1),
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
    }
    if "+cluster://" in url:
        return redis.RedisCluster.from_url(url.replace("+cluster", "", 1), **options)
    return single.from_url(url, **options)


def key(publisher: str, name: str) -> str:
    """The braces are a hash tag: a cluster keeps all of a publisher on one node, where scripts are atomic."""
    return f"scarec:{{{publisher}}}:{name}"


def get_many(client: Redis, names: list[str]) -> list[bytes | None]:
    """Strings of any publishers, which a cluster keeps on several nodes."""
    get = client.mget_nonatomic if isinstance(client, redis.RedisCluster) else client.mget
    return get(names) if names else []


def check_format(client: Redis) -> None:
    stored = int(client.set("scarec:format", FORMAT_VERSION, nx=True, get=True) or FORMAT_VERSION)
    if stored != FORMAT_VERSION:
        raise SettingsError(f"Redis holds data of format {stored}, and this ScaRec reads format {FORMAT_VERSION}")
