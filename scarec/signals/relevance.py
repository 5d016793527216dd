"""An article's relevance to each context cluster, regressed from its attributes and term frequencies."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from scarec.models.fitted import FittedModel
from scarec.models.trees import Trees
from scarec.records import Article
from scarec.signals.text.terms import MAX_COUNT, TERM_SHIFT, Terms

FIRST_LABEL = 1 << 32  # attributes are hashes: of a term below this, and of a label from here on

_LABELS = ("category", "channel", "domain", "author", "language", "paywalled")


def _labels(article: Article) -> list[bytes]:
    return [f"{name}={value}".encode() for name in _LABELS if (value := getattr(article, name))]


def attributes(article: Article) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """An analysed article's attributes and their values. Tags and entities are among the terms.

    Its age is left out, so that a score never goes stale.
    """
    terms = Terms.unpack(article.terms).entries
    labels = np.array([FIRST_LABEL + xxh32_intdigest(label) for label in _labels(article)], np.int64)
    return np.concatenate((terms >> TERM_SHIFT, labels)), np.concatenate((terms & MAX_COUNT, np.ones_like(labels)))


def looks(articles: Sequence[Article]) -> NDArray[np.uint64]:
    """A number for each article, equal for those with equal attributes."""
    return np.array([xxh3_64_intdigest(b"\0".join((*_labels(a), a.terms))) for a in articles], np.uint64)


def feature_matrix(articles: Sequence[Article], columns: NDArray[np.int64]) -> NDArray[np.float32]:
    """`columns` are sorted attributes."""
    matrix = np.zeros((len(articles), len(columns)), np.float32)
    for row, (names, values) in zip(matrix, map(attributes, articles), strict=True):
        places = columns.searchsorted(names) % len(columns)
        used = columns[places] == names
        row[places[used]] = values[used]
    return matrix


class Relevance:
    def __init__(self, model: FittedModel) -> None:
        self._arrays = arrays = model.arrays
        self.clusters: list[int] = arrays["clusters"].tolist()
        self._trees = [Trees(arrays[f"nodes_{number}"], arrays[f"roots_{number}"]) for number in self.clusters]

    def scores(self, articles: Sequence[Article]) -> NDArray[np.float32]:
        """A column for each cluster. The fit has scored the articles that it saw, so that a model loads quickly."""
        known, wanted = self._arrays["looks"], looks(articles)
        rows = known.searchsorted(wanted) % len(known)
        scores: NDArray[np.float32] = self._arrays["scores"][rows]
        _, first, same = np.unique(wanted[new := np.flatnonzero(known[rows] != wanted)], True, True)
        features = feature_matrix([articles[place] for place in new[first].tolist()], self._arrays["columns"])
        scores[new] = np.column_stack([trees.predict(features) for trees in self._trees])[same]
        return scores
