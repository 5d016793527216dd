"""The steps, by the format that they start from. `format_N.py` has those from N."""

from collections.abc import Callable
from typing import NamedTuple

from scarec.storage.archive.archive import Archive
from scarec.storage.store import Store
from scarec.storage.upgrades import format_1


class Step(NamedTuple):
    redis: Callable[[Store], None]
    archive: Callable[[Store, Archive, str], None]  # for one publisher. Redis is current by then, but may be empty.


STEPS = {1: Step(format_1.upgrade_redis, format_1.upgrade_archive)}
