"""A Redis client for API workers, whose two hot commands skip the connection pool and its bookkeeping."""

import os
from contextlib import suppress
from threading import local
from typing import Any

import hiredis
import redis

_HOT = ("MGET", "EVALSHA")  # redis-py hands their replies over as they come


class DirectRedis(redis.Redis):
    """Each thread keeps a connection for them, which it opens on first use."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._forget_connections()
        os.register_at_fork(after_in_child=self._forget_connections)  # or two workers would read each other's replies

    def _forget_connections(self) -> None:
        self._own = local()

    def execute_command(self, *arguments: Any, **options: Any) -> Any:
        if arguments[0] not in _HOT or options:
            return super().execute_command(*arguments, **options)  # type: ignore[no-untyped-call]
        command, is_read = hiredis.pack_command(arguments), arguments[0] == "MGET"
        connection = getattr(self._own, "connection", None)
        if connection and is_read:
            with suppress(redis.ConnectionError):  # Redis may have closed it meanwhile, and a read can be repeated
                return _exchange(connection, command)
        if connection is None or not _is_idle(connection):
            pool = self.connection_pool
            connection = self._own.connection = pool.connection_class(**pool.connection_kwargs)
        return _exchange(connection, command)


def _exchange(connection: Any, command: bytes) -> Any:
    connection.send_packed_command([command], check_health=False)
    return connection.read_response()


def _is_idle(connection: Any) -> bool:
    """False if Redis has closed it meanwhile. Finding that out by sending would leave a write in doubt."""
    try:
        return not connection.can_read()
    except redis.RedisError:
        return False
