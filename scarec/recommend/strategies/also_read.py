"""Articles that share readers with the one being read, or with the reader's latest."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from scarec.models.similarity.rows import Values
from scarec.models.similarity.shared_reads import History, SharedReads
from scarec.recommend.request import Request
from scarec.recommend.shared_readers import FromSharedReaders
from scarec.settings import Positive


@dataclass(frozen=True)
class AlsoRead(FromSharedReaders):
    """Sums the nearness to each of the latest reads. A rating below the site's mean counts against its neighbours."""

    reads: Annotated[Positive, "How many of the latest reads count."] = 30
    decay: Annotated[float, Meta(ge=0, le=1), "A read's weight against the next. Ratings do not fade."] = 0.5

    def affinity(self, shared: SharedReads, history: History) -> Values:
        articles, ratings = history.articles[: self.reads], history.ratings[: self.reads]
        weights = self.decay ** np.arange(len(articles), dtype=np.float32)
        if shared.rated:
            weights = np.where(np.isnan(ratings), weights, shared.liking(ratings))
        return shared.nearness(articles, weights)

    def reason(self, request: Request) -> str:
        return (
            "Readers of this article also read it" if request.query.article else "Readers of your articles also read it"
        )
