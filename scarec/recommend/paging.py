"""A cursor holds the keys of all articles on earlier pages, so no page repeats one, however the ranking moves."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence

import numpy as np

from scarec.recommend.query import MAX_LIMIT, QueryError
from scarec.records import Article
from scarec.signals.history import Keys, article_keys

START = "start"
NO_KEYS: Keys = np.zeros(0, np.int64)

_FORMAT = "1."


def read_cursor(cursor: str) -> Keys:
    if cursor == START:
        return NO_KEYS
    try:
        keys = np.frombuffer(urlsafe_b64decode(cursor.removeprefix(_FORMAT) + "=="), "<i8")
    except ValueError:
        keys = NO_KEYS
    if not len(keys) or _cursor(keys) != cursor:
        raise QueryError("cursor", f"Expected `{START}`, or the `cursor` of the page before")
    return keys


def next_cursor(earlier: Keys, page: Sequence[Article]) -> str | None:
    """None once the pages add up to the longest list, which keeps a cursor within what a URL may hold."""
    keys = np.concatenate((earlier, article_keys([article.id for article in page])))
    return _cursor(keys) if len(keys) < MAX_LIMIT else None


def _cursor(keys: Keys) -> str:
    return _FORMAT + urlsafe_b64encode(keys.astype("<i8").tobytes()).decode().rstrip("=")
