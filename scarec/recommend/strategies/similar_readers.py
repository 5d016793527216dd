"""What the readers who are most like this one have read."""

from dataclasses import dataclass

from scarec.models.similarity.rows import Values
from scarec.models.similarity.shared_reads import History, Search, SharedReads
from scarec.recommend.request import Request
from scarec.recommend.shared_readers import FromSharedReaders


@dataclass(frozen=True)
class SimilarReaders(Search, FromSharedReaders):
    """Σ K·F / Σ K over the reader's neighbours: the share of them who read an article, or the rating they foretell."""

    def affinity(self, shared: SharedReads, history: History) -> Values:
        votes = shared.by_readers(history, self)
        return votes * (votes > shared.usual(history)) if shared.rated else votes  # a poor rating recommends nothing

    def reason(self, request: Request) -> str:
        return "Popular with readers like you"
