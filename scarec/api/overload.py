"""Notices when requests queue for too long."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any


@dataclass
class Overload:
    wait: timedelta = timedelta(milliseconds=25)
    run: int = 40  # one pause delays a few requests; a queue that stands delays one after another
    hold: timedelta = timedelta(milliseconds=500)  # without it, the queue would build up again as soon as it eased
    _late: int = field(default=0, init=False)
    _until: float = field(default=0, init=False)

    def observe(self, environ: Mapping[str, Any]) -> bool:
        """Whether this request should get a cheap list. nginx notes when it arrived."""
        now, received = time.monotonic(), environ.get("SCAREC_RECEIVED_AT")
        if received and time.time() - float(received) > self.wait.total_seconds():
            self._late += 1
            if self._late > self.run or now < self._until:
                self._until = now + self.hold.total_seconds()
        else:
            self._late = 0
        return now < self._until
