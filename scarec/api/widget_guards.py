"""How much of what a public key reports is believed. Anyone can make up visitors and user agents, but not addresses."""

from collections.abc import Sequence
from functools import cache
from math import ceil
from typing import Literal, NamedTuple

from scarec.api.throttle import RecentCounts
from scarec.api.visitors import Address
from scarec.records import Source
from scarec.settings.sections import WidgetSettings
from scarec.times import SECOND, millis, wall_clock

MAX_REPORTS = 30  # in a window: of a list being seen, of a visitor staying on a page, or of a user logging in
CROWD = 10  # more readers than this with uncounted reads at one private address are no single person's trial

# An address's other allowances, as multiples of `reads_per_address`, so that one setting fits them all to an intranet.
STEPS = 0.2  # reads of an article that teach what led to it. A page has far fewer of these than it has reads.
CLICKS = 10  # on all articles together
SIGHTINGS = 3  # of one article. A reader meets the same one on page after page.
CONVERSIONS = 0.2  # that are credited to one article. They are rare, so each weighs much.
WAITING = 100

_recent = cache(RecentCounts)

Stay = Literal["new", "correction"]


class Visit(NamedTuple):
    publisher: str
    address: Address
    user_agent: str
    user: str | None
    signed: bool
    context: dict[str, str]

    @property
    def who(self) -> str:
        return repr((self.publisher, self.user or (self.address.network, self.user_agent)))

    @property
    def where(self) -> str:
        """A signed user cannot be made up, and so shares no allowance with others."""
        return self.who if self.signed else f"{self.publisher} {self.address.network}"


class Guards:
    """Each question counts what it asks about."""

    def __init__(self, settings: WidgetSettings) -> None:
        self._settings, self._recent, self._window = settings, _recent(), millis(settings.repeat_window)

    def is_too_fast(self, key: str, address: Address, rate: int | None) -> bool:
        return self._recent.add(f"call {key} {address.network}", wall_clock(), SECOND) > (rate or self._settings.rate)

    def is_first(self, *thing: str) -> bool:
        return self._times(*thing) == 1

    def is_plausible(self, *report: str) -> bool:
        return self._times(*report) <= MAX_REPORTS

    def judge_read(self, visit: Visit, names: Sequence[str]) -> Source | None:
        """The read's source, which says what it may teach, or None for a repeat. `names` are all those of its page."""
        if self._times_on_page("read", visit.who, names) > 1:
            return None
        from_there, allowed = self._times_on_page("address", visit.where, names), self._settings.reads_per_address
        if from_there > allowed:
            return "widget-uncounted"
        return "widget-unlinked" if from_there > ceil(STEPS * allowed) else "widget"

    def allows_click(self, visit: Visit, article: str) -> bool:
        allowed = self._settings.reads_per_address
        on_article = self._times("clicks", visit.where, article)
        return on_article <= allowed and self._times("clicks", visit.where) <= CLICKS * allowed

    def allows_sighting(self, visit: Visit, article: str) -> bool:
        return self._times("sightings", visit.where, article) <= SIGHTINGS * self._settings.reads_per_address

    def judge_stay(self, visit: Visit, article: str, seconds: float, earlier: float | None) -> Stay | None:
        """A report may replace one that was believed, once. Any other is of a new read, and None if one too many."""
        said = "said", visit.who, article
        if earlier is not None and self._times("replaced", *said, repr(earlier)) <= self._count(*said, repr(earlier)):
            stay: Stay = "correction"
        elif self._times("stays", visit.where, article) <= self._settings.reads_per_address:
            stay = "new"
        else:
            return None
        self._times(*said, repr(seconds))
        return stay

    def allows_conversion(self, visit: Visit, name: str, value: float | None) -> bool:
        """The same one again is a reload of the page that says thank you."""
        is_first = self.is_first("conversion", visit.who, name, repr(value))
        return is_first and self._times("conversions", visit.where) <= self._settings.reads_per_address

    def allows_credit(self, visit: Visit, article: str) -> bool:
        return self._times("credits", visit.where, article) <= ceil(CONVERSIONS * self._settings.reads_per_address)

    def allows_holding(self, visit: Visit) -> bool:
        waiting = self._recent.add(f"waiting {visit.where}", wall_clock(), millis(self._settings.hold_for))
        return waiting <= WAITING * self._settings.reads_per_address

    def is_crowd(self, visit: Visit) -> bool:
        """Whether an uncounted read looks like one of many readers' behind a proxy that does not say who they are."""
        if visit.signed or not visit.address.is_proxy:
            return False
        is_another = self.is_first("uncounted", visit.who)
        return self._recent.add(f"crowd {visit.where}", wall_clock(), self._window, is_another) > CROWD

    def _times(self, *thing: str) -> int:
        return self._recent.add(repr(thing), wall_clock(), self._window)

    def _count(self, *thing: str) -> int:
        return self._recent.count(repr(thing), wall_clock(), self._window)

    def _times_on_page(self, what: str, whose: str, names: Sequence[str]) -> int:
        """Until its article came, the page may have gone by any of its names."""
        earlier = (self._count(what, whose, name) for name in names[1:])
        return self._times(what, whose, names[0]) + sum(earlier)
