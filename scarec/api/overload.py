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
    _late: int = field(default=0, init=False)

    def observe(self, environ: Mapping[str, Any]) -> bool:
        """Whether this request should get a cheap list. nginx notes when it arrived."""
        received = environ.get("SCAREC_RECEIVED_AT")
        if received and time.time() - float(received) > self.wait.total_seconds():
            self._late += 1
        else:
            self._late = 0
        return self._late > self.run
