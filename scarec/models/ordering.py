"""Picks the best of an array of scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def best_first(scores: NDArray[Any], most: int | None = None, *, stable: bool = False) -> NDArray[np.int32]:
    """The places of the greatest positive scores. With `stable`, which is slower, equal ones keep their order."""
    places = np.flatnonzero(scores > 0)
    if most is not None and len(places) > most:
        places = np.sort(places[np.argpartition(-scores[places], most)[:most]])
    return places[np.argsort(-scores[places], stable=stable)].astype(np.int32)
