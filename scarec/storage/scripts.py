"""Lua scripts, each an atomic step within one publisher's keys."""

from hashlib import sha1
from importlib.resources import files
from typing import Any

from redis.exceptions import NoScriptError

from scarec.storage.connection import Redis, key


class Script:
    def __init__(self, name: str) -> None:
        self._source = files(__package__).joinpath("lua", f"{name}.lua").read_bytes()
        self._digest = sha1(self._source, usedforsecurity=False).hexdigest()

    def __call__(self, client: Redis, publisher: str, *arguments: bytes | str | int) -> Any:
        """The script gets the publisher's head as its key, and the prefix of its keys as the first argument."""
        prefix = key(publisher, "")
        try:
            return client.execute_command("EVALSHA", self._digest, 1, prefix + "head", prefix, *arguments)
        except NoScriptError:
            return client.execute_command("EVAL", self._source, 1, prefix + "head", prefix, *arguments)
