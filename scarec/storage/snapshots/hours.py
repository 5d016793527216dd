"""Keeps the long popularity windows in step with the archive."""

from itertools import groupby

import numpy as np
import pyarrow as pa

from scarec.signals.live import LATELY
from scarec.signals.windows import SHORT
from scarec.storage.archive.archive import Archive
from scarec.storage.redis import keys
from scarec.storage.store import Store
from scarec.times import HOUR, wall_clock

SETTLED = SHORT - HOUR  # live counts serve the hours since, so that reads which are a little late cost nothing
BLOCK = 6 * HOUR  # of one aggregation and one log entry


class ChangedHours:
    """The hours for which the archive has reads that the counters have not been told of."""

    def __init__(self, store: Store, publisher: str) -> None:
        self._store, self._publisher, self._key = store, publisher, keys.CHANGED_HOURS.of(publisher)

    def add(self, times: pa.ChunkedArray | pa.Array) -> None:
        starts = np.unique(np.asarray(times) // HOUR) * HOUR
        if hours := starts[starts <= wall_clock()].tolist():
            self._store.client.sadd(self._key, *(hour for hour in hours if hour >= hours[-1] - LATELY - HOUR))

    def add_all(self, archive: Archive) -> None:
        since = self._store.head(self._publisher).clock - LATELY - HOUR
        for batch in archive.scan(self._publisher, "impressions", ["at"], since=since):
            self.add(batch["at"])

    def report_next(self, archive: Archive) -> bool:
        """Logs the counts of the oldest hours that are due, so that no gap opens. Returns whether any were due."""
        hours = sorted(map(int, self._store.client.smembers(self._key)))
        if hours and hours[-1] > wall_clock() + HOUR:  # the clock has gone back
            return bool(self._store.client.srem(self._key, hours[-1]))
        if too_old := [hour for hour in hours if hour < hours[-1] - LATELY - HOUR]:
            self._store.client.srem(self._key, *too_old)
        due = (hour for hour in hours[len(too_old) :] if hour <= hours[-1] - SETTLED)
        for _, group in groupby(due, lambda hour: hour // BLOCK):
            block = list(group)
            self._store.log.append(
                self._publisher, [archive.hourly_counts(self._publisher, block[0], block[-1] + HOUR)]
            )
            self._store.client.srem(self._key, *block)
            return True
        return False
