"""The fingerprint of everything that a stored base or delta depends on."""

from scarec.fingerprint import fingerprint
from scarec.signals import counters, live, outcomes, reactions, reads, rows, segments, tally, windows
from scarec.signals.snapshot import Delta
from scarec.signals.state import Signals

_EMPTY = counters.new_counters()
_ARRAYS = [array for table in _EMPTY for array in (table if isinstance(table, tuple) else [table])]

LAYOUT = fingerprint(
    Signals,
    Delta,
    [(array.dtype.str, array.shape) for array in _ARRAYS],
    *(counters, live, outcomes, reactions, reads, rows, segments, tally, windows),
)
