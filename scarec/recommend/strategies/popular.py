"""The most read articles."""

from dataclasses import dataclass
from typing import Annotated

from scarec.models.ordering import best_first
from scarec.recommend.request import ARTICLE_SEGMENTS, Request
from scarec.recommend.strategy import Proposal, Strategy
from scarec.signals.arrays import Scores, Slots
from scarec.signals.windows import Window
from scarec.times import MINUTE, parse_duration

_SPANS = {"1h": "hour", "4h": "4 hours", "24h": "24 hours", "48h": "2 days", "72h": "3 days", "7d": "week"}


@dataclass(frozen=True)
class Popular(Strategy):
    """Scores an article by its reads within a window and, with `by`, within the request's segment."""

    window: Annotated[Window, "How far back reads count, unless a request says otherwise."] = "4h"

    def propose(self, request: Request) -> list[Proposal]:
        proposals = [Proposal(self._counted(request)[1])]
        if request.query.by not in (None, *ARTICLE_SEGMENTS):  # few readers like this one may have come yet
            proposals.append(Proposal(self._counted_in(None, request)[1]))
        return proposals

    def score(self, request: Request, slots: Slots) -> Scores:
        return self._counted(request)[0][slots]

    def explain(self, request: Request, slots: Slots) -> list[str]:
        reads, _, reason = self._counted(request)
        return [reason if count else "Also of interest" for count in reads[slots].tolist()]

    def _counted(self, request: Request) -> tuple[Scores, Slots, str]:
        counted: tuple[Scores, Slots, str] | None = request.notes.get(self.window)
        if counted is None:
            counted = request.notes[self.window] = self._counted_in(request.segment(request.query.by), request)
        return counted

    def _counted_in(self, segment: tuple[str, str] | None, request: Request) -> tuple[Scores, Slots, str]:
        window = request.query.window or self.window
        key = "popular", window, segment, request.now // MINUTE
        return request.snapshot.cached(key, lambda: _count(request, window, segment))


def _count(request: Request, window: Window, segment: tuple[str, str] | None) -> tuple[Scores, Slots, str]:
    signals = request.snapshot.signals
    readers = "=".join(segment) if segment and segment[0] not in ARTICLE_SEGMENTS else ""
    reads = signals.windows.reads(readers, signals.segments, request.now, parse_duration(window), signals.live.capacity)
    where = " by readers like you" if readers else ""
    if segment and not readers:
        reads *= request.within(segment)
        where = f" in {segment[1]}"
    return reads, best_first(reads), f"Much read{where} in the last {_SPANS[window]}"
