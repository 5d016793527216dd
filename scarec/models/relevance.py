"""An article's relevance to each context cluster, regressed from its attributes and term frequencies."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scarec.models.fitted import FittedModel, unpack_texts
from scarec.models.trees import Trees
from scarec.records import Article

_WORD = re.compile(r"\w{3,30}")
_OPENING = 2000  # characters of the text


def attributes(article: Article) -> dict[str, float]:
    """What a portal says about an article, as numbers. Its age is left out, so that a score never goes stale."""
    labels = {name: getattr(article, name) for name in ("category", "channel", "domain", "author", "language")}
    words = _WORD.findall(f"{article.title or ''} {(article.text or '')[:_OPENING]}".casefold())
    found: dict[str, float] = {
        **{f"{name}={value}": 1 for name, value in labels.items() if value},
        **{f"tag={tag}": 1 for tag in article.tags},
        **{f"entity={entity.name}": entity.relevance for entity in article.entities},
        **{f"word={word}": count for word, count in Counter(words).items()},
        "paywalled": article.paywalled,
        "image": bool(article.image),
    }
    return {name: value for name, value in found.items() if value}


def feature_matrix(articles: Sequence[Article], columns: dict[str, int]) -> NDArray[np.float32]:
    matrix = np.zeros((len(articles), len(columns)), np.float32)
    for row, article in zip(matrix, articles, strict=True):
        for name, value in attributes(article).items():
            if name in columns:
                row[columns[name]] = value
    return matrix


class Relevance:
    """Scores have a column for each of `clusters`."""

    def __init__(self, model: FittedModel) -> None:
        arrays = model.arrays
        self.clusters: list[int] = arrays["clusters"].tolist()
        self._columns = {name: place for place, name in enumerate(unpack_texts(arrays["columns"]))}
        self._trees = [Trees(arrays[f"nodes_{number}"], arrays[f"roots_{number}"]) for number in self.clusters]
        self._rows = {id: row for row, id in enumerate(unpack_texts(arrays["articles"]))}
        self._scores: NDArray[np.float32] = arrays["scores"]

    def predict(self, articles: Sequence[Article]) -> NDArray[np.float32]:
        features = feature_matrix(articles, self._columns)
        return np.column_stack([trees.predict(features) for trees in self._trees])

    def recall(self, articles: Sequence[Article]) -> NDArray[np.float32]:
        """Takes the scores that the fit stored where it can, so that loading a model does not read every text."""
        rows = np.array([self._rows.get(article.id, -1) for article in articles], np.intp)
        scores, new = self._scores[rows], np.flatnonzero(rows < 0)
        scores[new] = self.predict([articles[place] for place in new.tolist()])
        return scores
