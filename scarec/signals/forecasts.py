"""What the ranker expected of a list. It travels in the list's id, and comes back with each sighting and click.

A forecast has a 32-bit word for each place: the end of the article's key, and above it the chance of a click.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel
from scarec.signals.history import Keys

Words: TypeAlias = NDArray[np.uint32]

PLACES = 20  # further ones teach nothing
_KEY_BITS = 24
_KEY_END = (1 << _KEY_BITS) - 1
_STEPS = 12  # to each doubling of the chance
_CERTAIN = 200  # the code of a chance of 1. Before its place's pull is known, a chance may be higher.


@kernel
def word_of(key: int, log_chance: float) -> int:
    """A chance of NaN marks an article that was not scored, such as a pin."""
    code = 0 if np.isnan(log_chance) else round(min(max(_CERTAIN + _STEPS * log_chance / np.log(2), 1), 255))
    return code << _KEY_BITS | key & _KEY_END


@kernel
def chance_of(word: int) -> float:
    code = word >> _KEY_BITS
    return 2.0 ** ((code - _CERTAIN) / _STEPS) if code else 0.0


@kernel
def is_for(word: int, key: int) -> bool:
    return (word ^ key) & _KEY_END == 0


@kernel
def slot_of(index: Keys, word: int) -> int:
    """The live set's index is ordered by the ends of the keys, so an end finds its slot."""
    at = word & _KEY_END & (len(index) - 1)
    while index[at, 0] and not is_for(word, index[at, 0]):
        at = (at + 1) & (len(index) - 1)
    return int(index[at, 1])
