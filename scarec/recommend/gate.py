"""The one piece of code that decides what may be shown."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel
from scarec.recommend.query import Query
from scarec.recommend.request import Request
from scarec.recommend.strategy import Proposal
from scarec.records import Article
from scarec.signals.arrays import NO_SLOTS, Mask, Slots
from scarec.signals.live import NEVER, showing_times
from scarec.signals.snapshot import Snapshot
from scarec.times import parse_duration

FILTERS = ("category", "channel", "domain", "tag", "language")


def is_public(article: Article, snapshot: Snapshot, now: int) -> bool:
    """Not withdrawn, embargoed or expired: all that is asked of an article that the caller has named itself."""
    opens, closes = showing_times(article)
    return opens <= now < closes and article.id not in snapshot.hidden


class Gate:
    """Lets each eligible article through once, and keeps the list that is made of them."""

    def __init__(self, request: Request) -> None:
        query, snapshot = request.query, request.snapshot
        self._live, self._now, self._limit = snapshot.live, request.now, query.limit
        filters = query.category, query.channel, query.domain, query.tag, query.language, query.paywalled
        self._open = snapshot.cached_for_articles(filters, lambda: _within_filters(query, snapshot)).copy()
        self._open[request.read] = False
        self._open[request.current] = False
        for id in query.exclude:
            self._open[self._live.slot(id)] = False
        self._born_after = -NEVER
        if query.max_age:
            self._born_after = request.now - parse_duration(query.max_age + "s" * query.max_age.isdigit())
        self._stories = {getattr(self._live.articles[request.current], "story", 0)}
        self.shown: list[Article] = []

    @property
    def room(self) -> int:
        return self._limit - len(self.shown)

    def admit(self, proposals: Iterable[Proposal], depth: int) -> Slots:
        """The first eligible articles of each proposal that were not admitted before."""
        facts, now, born_after = self._live.facts, self._now, self._born_after
        admitted = [_admit(slots, take or depth, self._open, facts, now, born_after) for slots, take in proposals]
        return admitted[0] if len(admitted) == 1 else np.concatenate([NO_SLOTS, *admitted])

    def show(self, slots: Slots) -> list[int]:
        """Adds admitted articles to the list in this order while it has room. Returns the places of those added."""
        places = []
        for place, slot in enumerate(slots.tolist()):
            if len(self.shown) == self._limit:
                break
            article = self._live.articles[slot]
            assert article is not None
            if not (article.story and article.story in self._stories):
                self._stories.add(article.story)
                self.shown.append(article)
                places.append(place)
        return places

    def reopen(self, slots: Slots) -> None:
        """Lets articles that were admitted and not shown be admitted again."""
        self._open[slots] = True

    def replace_last(self, slots: Slots) -> bool:
        """Gives the last place of a full list to the first of these admitted articles that can be shown."""
        if self.room:
            return False
        last = self.shown.pop()
        if not (replaced := bool(self.show(slots))):
            self.shown.append(last)
        return replaced


def _within_filters(query: Query, snapshot: Snapshot) -> Mask:
    live = snapshot.live
    mask: Mask = live.facts["key"] != 0
    mask[[live.slot(id) for id in snapshot.hidden]] = False
    for name in FILTERS:
        if values := getattr(query, name):
            mask &= live.labelled(name, *(map(str.lower, values) if name == "language" else values))
    if query.paywalled is not None:
        mask &= live.labelled("paywalled", str(query.paywalled))
    return mask


@kernel
def _admit(slots: Slots, take: int, still_open: Mask, facts: NDArray[Any], now: int, born_after: int) -> Slots:
    admitted, n = np.empty(min(take, len(slots)), np.int32), 0
    for slot in slots:
        if n == take:
            break
        fact = facts[slot]
        if still_open[slot] and fact["opens"] <= now < fact["closes"] and fact["born"] >= born_after:
            still_open[slot] = False
            admitted[n] = slot
            n += 1
    return admitted[:n]
