"""Has Redis write its files anew, so that they no longer hold what was deleted."""

import time

import redis

from scarec.storage.redis.connection import Redis

_BUSY = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")


class Forbidden(Exception):
    """Hosted Redis services keep these commands to themselves."""


def rewrite_files(client: Redis) -> None:
    clustered = isinstance(client, redis.RedisCluster)
    for node in map(client.get_redis_connection, client.get_nodes()) if clustered else [client]:
        try:
            if node.info("persistence")["aof_enabled"]:
                _run(node, "BGREWRITEAOF", "aof_last_bgrewrite_status")
            if node.config_get("save").get("save"):
                _run(node, "BGSAVE", "rdb_last_bgsave_status")
        except redis.ResponseError as error:
            if isinstance(error, redis.exceptions.NoPermissionError) or "unknown command" in str(error):
                raise Forbidden(str(error).partition(", with args")[0]) from error
            raise


def _run(node: Redis, command: str, status: str) -> None:
    _wait_until_idle(node)  # one that is under way began too early
    node.execute_command(command)
    _wait_until_idle(node)
    if node.info("persistence")[status] != "ok":
        raise redis.RedisError(f"{command} failed. Is Redis's disk full?")


def _wait_until_idle(node: Redis) -> None:
    while any(map(node.info("persistence").get, _BUSY)):
        time.sleep(0.05)
