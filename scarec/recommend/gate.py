"""The one piece of code that decides what may be shown."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel
from scarec.recommend.newsroom.policy import NO_POLICY, Policy
from scarec.recommend.query import FILTERS, Query
from scarec.recommend.request import Request
from scarec.recommend.strategy import Proposal
from scarec.records import Article
from scarec.signals.arrays import NO_SLOTS, Mask, Slots, grown
from scarec.signals.links import Links
from scarec.signals.live import FACTS, NEVER, showing_times
from scarec.signals.snapshot import Snapshot
from scarec.times import parse_duration


def is_public(article: Article, snapshot: Snapshot, now: int) -> bool:
    """Not withdrawn, embargoed or expired: all that is asked of an article that the caller has named itself."""
    opens, closes = showing_times(article)
    return opens <= now < closes and snapshot.hidden.isdisjoint((article.id, article.same_as, *article.copies))


class Gate:
    """Lets each eligible article through once, and keeps the list that is made of them."""

    def __init__(self, request: Request, policy: Policy = NO_POLICY) -> None:
        query, snapshot = request.query, request.snapshot
        self._request, self._live, self._now, self._limit = request, snapshot.live, request.now, query.limit
        filters = query.category, query.channel, query.domain, query.tag, query.language, query.paywalled, query.linked
        allowed = snapshot.cached_for_articles((filters, policy), lambda: _allowed(query, policy, snapshot))
        self._open = _unread(allowed, request.read, request.current)
        for id in query.exclude:
            self._open[self._live.slot(id)] = False
        self._born_after = -NEVER
        for max_age in (query.max_age, policy.placement.max_age):
            if max_age:
                self._born_after = max(self._born_after, self._now - parse_duration(max_age + "s" * max_age.isdigit()))
        self._stories = {getattr(self._live.articles[request.current], "story", 0)}
        self._pins, self._caps = policy.pins, policy.caps
        self.shown: list[Article] = []
        self.slots: list[int] = []  # of those

    @property
    def room(self) -> int:
        return self._limit - len(self.shown)

    def avoid(self, slots: Slots) -> None:
        """Keeps out what the reader has before them in another list, and its near-duplicates."""
        self._open[slots] = False
        self._stories.update(getattr(self._live.articles[slot], "story", 0) for slot in slots.tolist())

    def show_pins(self, offset: int) -> list[int]:
        """Shows the eligible pins that fall on this page, and gives their places. Earlier pages held `offset`."""
        places: list[int] = []
        for place, article in self._pins:
            on_page = max(place - offset, places[-1] + 1 if places else 0)
            if place >= offset and on_page < self._limit and self.show(self.admit([Proposal(article)], 1), pinned=True):
                places.append(on_page)
        return places

    def admit(self, proposals: Iterable[Proposal], depth: int) -> Slots:
        """The first eligible articles of each proposal that were not admitted before."""
        admitted, terms = NO_SLOTS, (self._open, self._live.facts, self._now, self._born_after)
        for proposal in proposals:
            slots, take = proposal.slots, proposal.take or depth
            if proposal.promise is not None:
                slots = _most_promising(slots, proposal.promise, take, *terms)
            admitted = _admit(admitted, slots, take, *terms)
        return admitted

    def show(self, slots: Slots, pinned: bool = False) -> list[int]:
        """Adds admitted articles to the list in this order while it has room. Returns the places of those added."""
        places: list[int] = []
        articles, stories, room, capped = self._live.articles, self._stories, self.room, self._caps and not pinned
        for place, slot in enumerate(slots.data if room else ()):  # as a rule only the first few are needed
            article = articles[slot]
            assert article is not None
            if capped and self._is_full(article.category):
                continue
            if story := article.story:
                if story in stories:
                    continue
                stories.add(story)
            self.shown.append(article)
            self.slots.append(slot)
            places.append(place)
            if not (room := room - 1):
                break
        return places

    def fill(self, proposals: Iterable[Proposal]) -> Slots:
        """Shows articles of each proposal in turn, until the list is full or none is left. Returns those shown."""
        added = [NO_SLOTS]
        for proposal in proposals:
            depth = self.room
            while self.room and len(slots := self.admit([proposal], depth)):
                added.append(slots[self.show(slots)])
                depth *= 4
        return np.concatenate(added)

    def _is_full(self, category: str | None) -> bool:
        most = self._caps.get(category, self._caps.get(None))
        if category is None or most is None or sum(article.category == category for article in self.shown) < most:
            return False
        self._open &= ~self._request.within(("category", category))  # so that filling up need not try each of them
        return True


def _allowed(query: Query, policy: Policy, snapshot: Snapshot) -> Mask:
    live = snapshot.live
    mask: Mask = live.facts["key"] != 0
    mask[[live.slot(id) for id in snapshot.hidden]] = False
    mask[policy.blocked] = False
    for selection in (query, policy.placement):
        for name in FILTERS:
            if values := getattr(selection, name):
                mask &= live.labelled(name, *values)
        if selection.paywalled is not None:
            mask &= live.labelled("paywalled", str(selection.paywalled))
    if query.linked:
        mask &= grown(snapshot.view(Links).linked, live.capacity)
    return mask


def compile_kernels() -> None:
    """Those that no request reaches until a model is trained."""
    _most_promising(NO_SLOTS, np.zeros(0, np.float32), 1, np.zeros(0, np.bool_), np.zeros(0, FACTS), 0, 0)


@kernel
def _unread(allowed: Mask, read: Slots, current: int) -> Mask:
    unread = allowed.copy()
    for slot in read:
        unread[slot] = False
    unread[current] = False
    return unread


@kernel
def _is_current(fact: Any, now: int, born_after: int) -> bool:
    return bool(fact["opens"] <= now < fact["closes"] and fact["born"] >= born_after)


@kernel
def _admit(
    earlier: Slots, slots: Slots, take: int, still_open: Mask, facts: NDArray[Any], now: int, born_after: int
) -> Slots:
    """The earlier ones, and then the first `take` of these that are eligible."""
    admitted, n = np.empty(len(earlier) + min(take, len(slots)), np.int32), len(earlier)
    for i in range(n):
        admitted[i] = earlier[i]
    for slot in slots:
        if n == len(admitted):
            break
        if still_open[slot] and _is_current(facts[slot], now, born_after):
            still_open[slot] = False
            admitted[n] = slot
            n += 1
    return admitted[:n]


@kernel
def _most_promising(
    slots: Slots,
    promise: NDArray[np.float32],
    take: int,
    still_open: Mask,
    facts: NDArray[Any],
    now: int,
    born_after: int,
) -> Slots:
    """One pass that keeps the best so far in order. Most articles fail the first comparison."""
    best, bars = np.zeros(take, np.int32), np.zeros(take, np.float32)
    for i, slot in enumerate(slots):
        if promise[i] > bars[-1] and still_open[slot] and _is_current(facts[slot], now, born_after):
            place = take - 1
            while place and bars[place - 1] < promise[i]:
                best[place], bars[place] = best[place - 1], bars[place - 1]
                place -= 1
            best[place], bars[place] = slot, promise[i]
    return best
