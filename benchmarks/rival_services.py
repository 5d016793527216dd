"""How `rival.py` speaks to ScaRec and to Gorse: all that differs between their measurements."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote, urlencode

import click
import httpx
import msgspec

from benchmarks.wrk import Expected, Request
from scarec.records import Article, Impression
from scarec.times import format_time, parse_time, wall_clock

LENGTH = 10  # of a list
PATIENCE = 900  # seconds


@dataclass(frozen=True)
class Endpoint:
    """One way to get a list for the page that a reader has open."""

    name: str
    request: Callable[[Impression], Request]
    full: Expected


def wait_for(what: str, condition: Callable[[], object], pause: float) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise click.ClickException(f"gave up waiting for {what}")
        time.sleep(pause)


class Service(ABC):
    newest: Request  # the list of the latest articles

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self.url, self.headers = url, headers
        self._http = httpx.Client(base_url=url, headers=headers | {"Content-Type": "application/json"}, timeout=120)

    def call(self, request: Request) -> Any:
        answer = self._http.request(request.verb, request.target, content=request.body)
        if answer.is_error:
            raise click.ClickException(f"{request.target} gave {answer.status_code}: {answer.text[:300]}")
        return answer.json() if answer.content else None

    @property
    @abstractmethod
    def endpoints(self) -> list[Endpoint]:
        """The main one comes first."""

    @abstractmethod
    def ids(self, request: Request) -> list[str]:
        """Asks for a list."""

    @abstractmethod
    def articles(self, articles: Sequence[Article]) -> Request: ...

    @abstractmethod
    def impressions(self, reads: Sequence[Impression]) -> Request: ...

    @abstractmethod
    def start_refresh(self) -> None:
        """Spares a service that works in cycles the wait for its next one."""

    @abstractmethod
    def refresh(self) -> None:
        """Returns when the lists reflect all that was sent."""

    @abstractmethod
    def train(self) -> None:
        """Fits what a refresh does not."""


class ScaRec(Service):
    newest = Request("/v1/recommendations?strategy=recent")

    def __init__(self, url: str, key: str) -> None:
        super().__init__(url, {"Authorization": f"Bearer {key}"})

    @property
    def endpoints(self) -> list[Endpoint]:
        return [Endpoint("/v1/recommendations", self._default, Expected('"score"', LENGTH, '"degraded":true'))]

    def ids(self, request: Request) -> list[str]:
        return [item["id"] for item in self.call(request)["items"]]

    def articles(self, articles: Sequence[Article]) -> Request:
        rows = [
            {"id": a.id, "title": a.title, "category": a.category, "published_at": a.published_at} for a in articles
        ]
        return Request("/v1/articles", msgspec.json.encode(rows))

    def impressions(self, reads: Sequence[Impression]) -> Request:
        rows = [{"user": r.user, "article": r.article, "at": r.at, "context": r.context} for r in reads]
        return Request("/v1/impressions", msgspec.json.encode(rows))

    def start_refresh(self) -> None:
        """It has no cycles."""

    def refresh(self) -> None:
        self.call(Request("/v1/sync", method="POST"))

    def train(self) -> None:
        job = Request("/v1/jobs/" + self.call(Request("/v1/models/ranker/train", method="POST"))["id"])
        wait_for("the ranker", lambda: self.call(job)["status"] in ("finished", "failed"), 0.5)
        self.refresh()
        if self.call(Request("/v1/recommendations"))["strategy"] != "ranker":
            raise click.ClickException(f"the ranker does not serve after {self.call(job)}")

    def _default(self, page: Impression) -> Request:
        context = {f"context.{name}": value for name, value in page.context.items()}
        return Request("/v1/recommendations?" + urlencode({"user": page.user, "article": page.article} | context))


class Gorse(Service):
    """The master of Gorse 0.5. The key is both its API key and its admin key."""

    newest = Request(f"/api/latest?n={LENGTH}")

    def __init__(self, url: str, key: str) -> None:
        super().__init__(url, {"X-API-Key": key})

    @property
    def endpoints(self) -> list[Endpoint]:
        """Each that its configuration has, so that its best can be quoted."""
        scored = Expected('"Id"', LENGTH)
        endpoints = [Endpoint("/api/recommend", self._recommend, Expected('"', 2 * LENGTH))]  # it gives bare ids
        for board in self._recommenders["non-personalized"] or []:
            path = f"/api/non-personalized/{board['name']}"
            endpoints.append(Endpoint(path, partial(self._unread, path), scored))
        # /api/session/recommend adds up these same lists, but finds only items that have an empty category.
        for neighbours in self._recommenders["item-to-item"] or []:
            path = f"/api/item-to-item/{neighbours['name']}"
            endpoints.append(Endpoint(path, partial(self._neighbours, path), scored))
        return endpoints

    def ids(self, request: Request) -> list[str]:
        return [item if isinstance(item, str) else item["Id"] for item in self.call(request) or []]

    def articles(self, articles: Sequence[Article]) -> Request:
        rows = [
            {
                "ItemId": article.id,
                "Comment": article.title or "",
                "Categories": [article.category] if article.category else [],
                "Timestamp": format_time(article.published_at or 0),
            }
            for article in articles
        ]
        return Request("/api/items", msgspec.json.encode(rows))

    def impressions(self, reads: Sequence[Impression]) -> Request:
        kind = self._recommenders["data_source"]["positive_feedback_types"][0]
        rows = [
            {"FeedbackType": kind, "UserId": r.user, "ItemId": r.article, "Timestamp": format_time(r.at or 0)}
            for r in reads
        ]
        return Request("/api/feedback", msgspec.json.encode(rows), "PUT")

    def start_refresh(self) -> None:
        # Saving the configuration, changed or not, starts a cycle at once.
        self.call(Request("/api/dashboard/config", msgspec.json.encode({"recommend": self._recommenders})))

    def refresh(self) -> None:
        asked = wall_clock()
        self.start_refresh()

        def done() -> bool:
            tasks = self.call(Request("/api/dashboard/tasks")) or []
            started = {task["Name"]: parse_time(task["StartTime"]) for task in tasks}
            # All lists are stored by the time that a cycle begins to tidy up.
            return asked <= started.get("Load Dataset", 0) <= started.get("Collect Garbage in Cache", 0)

        wait_for("Gorse's cycle", done, 0.05)

    def train(self) -> None:
        """Its cycle does that."""

    @cached_property
    def _recommenders(self) -> Any:
        return self.call(Request("/api/dashboard/config"))["recommend"]

    def _recommend(self, page: Impression) -> Request:
        return Request(f"/api/recommend/{quote(page.user or '', safe='')}?n={LENGTH}")

    def _unread(self, path: str, page: Impression) -> Request:
        return Request(f"{path}?" + urlencode({"user-id": page.user, "n": LENGTH}))

    def _neighbours(self, path: str, page: Impression) -> Request:
        return self._unread(f"{path}/{quote(page.article, safe='')}", page)
