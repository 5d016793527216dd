"""Trades score for spread of topics, by maximal marginal relevance."""

import numpy as np
from numpy.typing import NDArray

from scarec.signals.arrays import Scores, Slots
from scarec.signals.snapshot import Snapshot
from scarec.signals.text.index import TextIndex

SAME_TOPIC = 0.3  # a cosine from which two texts count as wholly alike
SAME_CATEGORY = 0.5  # how alike a shared category makes two articles
SPREAD_PLACES = 50  # beyond these, a list keeps the order of its scores


def diversify(snapshot: Snapshot, slots: Slots, scores: Scores, diversity: float, limit: int) -> NDArray[np.intp]:
    """The places of all candidates, in the order to show them. At a diversity of 0 that is the order of their scores.

    Each next one has the best (1 − diversity) · score − diversity · likeness to the nearest one before it, both on a
    scale of 0 to 1.
    """
    order = (-scores).argsort(kind="stable")
    if not diversity or len(order) < 3:
        return order
    slots, scores = slots[order], scores[order] - min(scores.min(), 0)
    merit = (1 - diversity) * scores / (scores[0] or 1)
    texts, categories = snapshot.view(TextIndex), snapshot.live.facts["category"][slots]
    likeness, chosen = np.zeros(len(slots)), []
    for _ in range(min(limit, len(slots), SPREAD_PLACES)):
        chosen.append(best := int((merit - diversity * likeness).argmax()))
        merit[best] = -np.inf
        alike = np.minimum(texts.quick_similarities(slots[best : best + 1], slots) / SAME_TOPIC, 1)
        if categories[best]:
            alike += SAME_CATEGORY * (1 - alike) * (categories == categories[best])
        np.maximum(likeness, alike, out=likeness)
    return np.concatenate((order[chosen], order[merit > -np.inf]))
