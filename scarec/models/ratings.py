"""What a rating says, once the habits of its reader and the standing of its article are allowed for."""

from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

DOUBT = 5  # a bias is a mean over the ratings and this many more, which are just as expected


@dataclass(frozen=True, kw_only=True)
class LowRatings:
    """For whatever learns from reads and not from ratings. One setting serves them all."""

    low_rating: Annotated[float, "A read with this rating or less is no sign of liking. 2 suits five stars."] = field(
        default=2.0, metadata={"section": ""}
    )

    def disliked(self, articles: NDArray[Any], ratings: NDArray[np.floating]) -> NDArray[np.bool_]:
        """For each read, oldest first, whether the latest rating of its article is low."""
        if not (low := ratings <= self.low_rating).any():
            return low
        rated = ~np.isnan(ratings)
        latest = dict(zip(articles[rated].tolist(), low[rated].tolist(), strict=True))
        return np.array([latest.get(article, False) for article in articles.tolist()])


class Biases(NamedTuple):
    """A rating is expected to be the site's mean, plus its article's bias, plus its reader's."""

    mean: float
    articles: NDArray[np.float32]

    @classmethod
    def of(cls, articles: NDArray[np.integer], ratings: NDArray[np.floating], width: int) -> Self:
        mean = float(ratings.mean()) if len(ratings) else 0.0
        return cls(mean, _doubted_means(articles, ratings - mean, width))

    def centred(
        self, readers: NDArray[np.integer], articles: NDArray[np.integer], ratings: NDArray[np.floating]
    ) -> NDArray[np.float32]:
        """How far each rating is above what was expected."""
        above = ratings - self.mean - self.articles[articles]
        return np.asarray(above - _doubted_means(readers, above, 0)[readers], np.float32)

    def usual(self, articles: NDArray[np.integer], ratings: NDArray[np.floating]) -> float:
        """What the reader who gave these ratings is expected to give an average article."""
        return self.mean + float((ratings - self.mean - self.articles[articles]).sum()) / (len(ratings) + DOUBT)


def _doubted_means(groups: NDArray[np.integer], values: NDArray[np.floating], width: int) -> NDArray[np.float32]:
    return (np.bincount(groups, values, width) / (np.bincount(groups, minlength=width) + DOUBT)).astype(np.float32)
