"""Features of a candidate and the reader's segments."""

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel
from scarec.signals import counters as c
from scarec.signals.arrays import Scores, Slots
from scarec.signals.counters import ANY, H12, ONWARD, Counters
from scarec.signals.features.names import Above, Names, Reason
from scarec.signals.features.shares import Features, Numbers, look_up

CONTEXT_NAMES = 6  # that get features of their own

NAMES = Names("context")
_LIFT_1H, _LIFT_5M = map(NAMES.add, ("context 1h", "context 5m"))
_BY_NAME = NAMES.add(*(f"context {n} {span}" for n in range(CONTEXT_NAMES) for span in ("12h", "onward")))
SITUATION = tuple(f"context {n} {what}" for n in range(CONTEXT_NAMES) for what in ("size", "onward rate"))

REASONS = (Reason("Popular with readers like you", Above("context 1h", 3)),)


@kernel
def describe(
    counters: Counters,
    left: Scores,
    slots: Slots,
    numbers: Numbers,
    segments: NDArray[np.int64],
    out: Features,
    situation: NDArray[np.float32],
) -> None:
    """Lifts: a candidate's reads in the reader's segment, over those that the segment's size would explain."""
    reads, rows = counters.reads, counters.segment
    kinds = (ANY, ANY, ONWARD, ANY)
    counts, usual = np.empty((4, len(slots)), np.float32), np.empty((4, len(slots)), np.float32)
    for column in range(4):
        half_life = c.SEGMENT[column]
        scale = 1 / (reads[0, kinds[column], half_life] + 1e-9)
        for i, slot in enumerate(slots):
            usual[column, i] = reads[slot, kinds[column], half_life] * scale
    out[_LIFT_1H] = out[_LIFT_5M] = 4
    for name, segment in enumerate(segments):
        row = _BY_NAME + 2 * name
        if not 0 < rows.totals[segment, 3] < 0.9 * reads[0, ANY, H12]:  # nearly everybody has no taste of their own
            out[row : row + 2] = 4
            continue
        look_up(rows, segment, numbers, counts)
        for column in range(4):
            total, one = np.float32(rows.totals[segment, column]), np.float32(min(1 / left[c.SEGMENT[column]], 1e30))
            for i in range(len(slots)):
                counts[column, i] = (counts[column, i] + one) / (total * usual[column, i] + one)
        for i in range(len(slots)):
            out[_LIFT_1H, i] *= np.sqrt(counts[0, i])
            out[_LIFT_5M, i] *= np.sqrt(counts[1, i])
            out[row, i], out[row + 1, i] = 4 * counts[3, i], 4 * counts[2, i]
        situation[2 * name] = 30 * rows.totals[segment, 3] / (reads[0, ANY, H12] + 1e-9)
        situation[2 * name + 1] = 10 * rows.totals[segment, 2] / (rows.totals[segment, 0] + 1e-9)
