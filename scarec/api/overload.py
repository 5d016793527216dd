"""Notices when requests queue for too long."""

import time
from collections.abc import Mapping
from typing import Any

from scarec.settings.sections import OverloadSettings


class Overload:
    """A pause delays a few requests. A standing queue delays one after another, and builds up again as it eases."""

    def __init__(self, settings: OverloadSettings) -> None:
        self._wait, self._run, self._hold = settings.wait.total_seconds(), settings.run, settings.hold.total_seconds()
        self._late, self._until = 0, 0.0

    def observe(self, environ: Mapping[str, Any]) -> bool:
        """Whether this request should get a cheap list. nginx notes when it arrived."""
        now, received = time.monotonic(), environ.get("SCAREC_RECEIVED_AT")
        if received and time.time() - float(received) > self._wait:
            self._late += 1
            if self._late > self._run or now < self._until:
                self._until = now + self._hold
        else:
            self._late = 0
        return now < self._until
