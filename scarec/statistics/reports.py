"""What the API asks of the process `reports`, what it gets back, and the Redis keys that carry both."""

import time
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from xxhash import xxh3_128_hexdigest

from scarec.recommend.newsroom.experiments import Experiment
from scarec.storage.redis.connection import Redis, key
from scarec.times import MINUTE, SECOND, wall_clock

QUESTIONS = "scarec:reports"
IDLE_SHARE = 10  # a report is reused for so many times its CPU time, which bounds the load that polling makes
PATIENCE = 250  # the milliseconds for which an API worker waits at most

Dimension = Literal["time", "placement", "variant", "strategy", "position"]


class Traffic(Struct, tag=True):
    period: int
    step: int


class MostRead(Struct, tag=True):
    period: int
    limit: int


class ClickThrough(Struct, tag=True):
    period: int
    step: int
    by: tuple[Dimension, ...] = ()
    placement: str | None = None


class Results(Struct, tag=True):
    experiment: Experiment


class Changes(Struct, tag=True):
    limit: int


Question = Traffic | MostRead | ClickThrough | Results | Changes


class Report(Struct, kw_only=True):
    as_of: Annotated[str, Meta(description="The report covers what was logged until then.")] = ""


class Moment(Struct):
    at: str
    reads: int
    clicks: Annotated[int, Meta(description="The reads that came by a click in a list.")]


class TrafficReport(Report):
    step: Annotated[int, Meta(description="In seconds.")]
    reads: int
    readers: int
    items: list[Moment]


class ReadArticle(Struct):
    id: str
    title: str | None
    url: str | None
    image: str | None
    category: str | None
    reads: int
    clicks: int


class MostReadReport(Report):
    items: list[ReadArticle]


class Clicks(Struct, kw_only=True):
    at: str | msgspec.UnsetType = msgspec.UNSET
    placement: str | msgspec.UnsetType | None = msgspec.UNSET
    variant: str | msgspec.UnsetType | None = msgspec.UNSET
    strategy: str | msgspec.UnsetType = msgspec.UNSET
    position: int | msgspec.UnsetType = msgspec.UNSET
    served: int
    seen: int
    clicks: int
    rate: Annotated[float | None, Meta(description="The share of served lists that got a click.")]
    seen_rate: Annotated[float | None, Meta(description="The share of seen lists that got a click.")]


class ClickThroughReport(Report):
    items: list[Clicks]


class Outcome(Struct, kw_only=True):
    variant: str
    strategy: str
    share: float
    readers: int
    served: int
    seen: int
    clicks: int
    rate: float | None
    rate_low: float | None
    rate_high: float | None
    lift: Annotated[float | None, Meta(description="Relative to the control: 0.1 is 10% more.")]
    lift_low: float | None
    lift_high: float | None
    verdict: Literal["control", "better", "worse", "undecided"]


class ResultsReport(Report):
    warnings: list[str]
    split_p: float | None
    items: list[Outcome]


class Change(Struct):
    at: str
    kind: str
    id: str
    action: Literal["created", "changed", "deleted"]
    body: Annotated[dict[str, Any], Meta(description="After the change, or before a deletion.")]


class ChangesReport(Report):
    items: list[Change]


class Finished(Struct, array_like=True):
    ended: int
    report: bytes = b""  # JSON
    took: int = 0
    cpu: int = 0
    failure: str | None = None

    @property
    def good_for(self) -> int:
        return self.took + IDLE_SHARE * self.cpu


class Reports:
    """These keys are a cache and a queue, so Redis's own clock may expire them."""

    def __init__(self, client: Redis) -> None:
        self._client = client

    def ask(self, publisher: str, question: Question) -> Finished | None:
        """The latest answer, if there is one. Has it renewed if it is due, and waits for that if it will be quick."""
        ticket = msgspec.msgpack.encode((publisher, question))
        name, asked = _name(publisher, ticket), wall_clock()
        known = self._read(name)
        if known and abs(asked - known.ended) < known.good_for:
            return known
        self._client.zadd(QUESTIONS, {ticket: asked}, nx=True)
        self._client.zremrangebyrank(QUESTIONS, 0, -1000)
        is_first = self._client.set(f"{name}:asked", "", nx=True, px=MINUTE)  # later calls know that it is not quick
        while is_first and (not known or known.took < PATIENCE) and wall_clock() - asked < PATIENCE:
            time.sleep(0.005)
            if (latest := self._read(name)) != known:
                return latest
        return known

    def is_stalled(self) -> bool:
        return bool(self._client.zcount(QUESTIONS, 0, wall_clock() - MINUTE))

    def next_ticket(self, timeout: int = 5 * SECOND) -> bytes | None:
        popped = self._client.bzpopmin(QUESTIONS, timeout / SECOND)
        return popped[1] if popped else None

    def finish(self, publisher: str, ticket: bytes, finished: Finished) -> None:
        name = _name(publisher, ticket)
        self._client.delete(f"{name}:asked")
        self._client.set(name, msgspec.msgpack.encode(finished), px=2 * finished.good_for + MINUTE)

    def _read(self, name: str) -> Finished | None:
        stored = self._client.get(name)
        return msgspec.msgpack.decode(stored, type=Finished) if stored else None


def read_ticket(ticket: bytes) -> tuple[str, Question]:
    return msgspec.msgpack.decode(ticket, type=tuple[str, Question])


def _name(publisher: str, ticket: bytes) -> str:
    return key(publisher, f"report:{xxh3_128_hexdigest(ticket)}")
