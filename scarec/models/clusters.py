"""Assigns contexts to the clusters that k-means found."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from scarec.models.fitted import FittedModel, unpack_texts
from scarec.times import HOUR

CLUSTER = "cluster"  # the name of the segment
HOUR_OF_DAY, WEEKDAY = "@hour", "@weekday"  # in UTC; the mark keeps them apart from a portal's own names
WEEK_HOURS = 7 * 24
EPOCH_HOUR_OF_WEEK = 3 * 24  # 1970 began on a Thursday


class Clusters:
    """A context is a one-hot vector x, with a column for each common segment and one for each name's rare values.

    The nearest centre c has the least |c|² − 2 c·x, which is a sum of one row of `pull` for each segment.
    """

    def __init__(self, model: FittedModel) -> None:
        self.columns = unpack_texts(model.arrays["columns"])
        self.centres: NDArray[np.float64] = model.arrays["centres"]
        self.numbers: NDArray[np.int64] = model.arrays["numbers"]  # a cluster keeps its number across fits
        self.norms: NDArray[np.float64] = (self.centres**2).sum(axis=1)
        self.pull: NDArray[np.float64] = np.ascontiguousarray(2 * (self.centres * model.arrays["scale"]).T)
        self._places = {column: place for place, column in enumerate(self.columns)}
        self._names = {column.partition("=")[0] for column in self.columns} - {HOUR_OF_DAY, WEEKDAY}
        week = [(f"{HOUR_OF_DAY}={hour % 24}", f"{WEEKDAY}={hour // 24}") for hour in range(WEEK_HOURS)]
        self._by_hour = self.norms - np.array([self._pull_of(segments) for segments in week])

    def can_place(self, names: Iterable[str]) -> bool:
        """Whether a context with these names says anything. On a site that sends none, the time alone does."""
        return not self._names or not self._names.isdisjoint(names)

    def assign(self, segments: Iterable[str], at: int) -> int:
        """The cluster of a context, given as name=value, at a time."""
        distances = self._by_hour[(at // HOUR + EPOCH_HOUR_OF_WEEK) % WEEK_HOURS] - self._pull_of(segments)
        return int(self.numbers[distances.argmin()])

    def assign_many(
        self, contexts: Sequence[Iterable[str]], which: NDArray[np.integer], at: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """The cluster of `contexts[which[i]]` at `at[i]`, for each i."""
        hours = (at // HOUR + EPOCH_HOUR_OF_WEEK) % WEEK_HOURS
        situations, back = np.unique(which.astype(np.int64) * WEEK_HOURS + hours, return_inverse=True)
        used, row = np.unique(situations // WEEK_HOURS, return_inverse=True)
        pulls = np.array([self._pull_of(contexts[i]) for i in used.tolist()]).reshape(-1, len(self.numbers))
        nearest = (self._by_hour[situations % WEEK_HOURS] - pulls[row]).argmin(axis=1)
        return np.asarray(self.numbers[nearest][back])

    def _pull_of(self, segments: Iterable[str]) -> NDArray[np.float64]:
        find = self._places.get
        places = [find(segment) if segment in self._places else find(segment.partition("=")[0]) for segment in segments]
        return np.asarray(self.pull.take([place for place in places if place is not None], axis=0).sum(axis=0))
