"""The ranker's features that are computed in Python. Their rows follow those of `signals/features`.

They cost time, so a fit keeps only those that help. An outside package adds one with an entry point in the group
`scarec.features`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points

import numpy as np

from scarec.recommend.request import Request
from scarec.recommend.strategies.als import Als
from scarec.recommend.strategies.context import Context
from scarec.settings import SettingsError
from scarec.signals import features
from scarec.signals.arrays import Scores, Slots
from scarec.signals.features.names import Above, Reason

_SCALE, _MOST = 4, 2  # which give about the range of the other features


@dataclass(frozen=True)
class Feature:
    compute: Callable[[Request, Slots], Scores]  # about 0 to 1 for each article
    reason: str | None = None  # what a reader is told where the value is above `above`
    above: float = 0.5
    model: str | None = None  # the trained model that it needs; until there is one, it is 0

    def row(self, request: Request, slots: Slots) -> Scores | float:
        if self.model and self.model not in request.snapshot.models:
            return 0.0
        return _SCALE * np.fmin(np.fmax(self.compute(request, slots), 0), _MOST)  # NaN is no opinion


_BUILT_IN = {
    "als": Feature(Als().opinion, model="als"),
    "forest": Feature(Context().opinion, model="forest"),
}
_INSTALLED = {point.name: point for point in sorted(entry_points(group="scarec.features"), key=lambda p: p.name)}

if _TAKEN := _INSTALLED.keys() & {*features.NAMES, *_BUILT_IN}:
    raise SettingsError(f"A plug-in names a feature `{min(_TAKEN)}`, which ScaRec has already. Rename its entry point.")

ADVISER_ROWS = {name: row for row, name in enumerate(_BUILT_IN | _INSTALLED, len(features.NAMES))}
ROWS = {name: row for row, name in enumerate(features.NAMES)} | ADVISER_ROWS


@cache
def advisers() -> dict[str, Feature]:
    """Loaded on first use, as a plug-in imports this module."""
    return _BUILT_IN | {name: point.load() for name, point in _INSTALLED.items()}


def reasons() -> list[Reason]:
    """An article gets the first that holds."""
    own = [Reason(f.reason, Above(name, _SCALE * f.above)) for name, f in advisers().items() if f.reason]
    return [*own, *features.REASONS, Reason("Also of interest")]
