"""The calls that a public key can make."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any, NamedTuple

import falcon
from msgspec import Meta, Struct, structs

from scarec.api.inputs import as_text
from scarec.api.keys import Key
from scarec.api.operation import NO_KEY, Call, Resource, operation
from scarec.api.problems import Fault, Problem
from scarec.api.resources.recommendations import Recommendation
from scarec.api.services import Services
from scarec.api.throttle import RecentCounts
from scarec.api.visitors import Address, WidgetSettings, address_of, allows_origin, is_crawler, is_signed, login_secret
from scarec.api.widget_inputs import (
    MAX_CONTEXT_VALUE,
    ClickEvent,
    EngagementEvent,
    LoginEvent,
    Page,
    PageEvents,
    ReadEvent,
    SeenEvent,
    WantedLists,
)
from scarec.recommend.query import UNSTATED, Query
from scarec.records import Engagement, Impression
from scarec.settings import from_environment
from scarec.signals.links import Links, is_web_link, link_id
from scarec.signals.snapshot import Snapshot
from scarec.storage.catalogue import Catalogue
from scarec.storage.entries import Merge
from scarec.storage.replicas import RedisAway
from scarec.times import SECOND, millis, wall_clock

MAX_BODY = 2**16
MAX_REPORTS = 30  # in a window: of a list being seen, of a visitor staying on a page, or of a user logging in
CROWD = 10  # more readers than this with dropped reads at one private address are no single person's trial

_recent = cache(RecentCounts)


class KeyQuery(Struct):
    key: Annotated[str, Meta(max_length=256, description="A public key.")]


class Visit(NamedTuple):
    publisher: str
    address: Address
    user_agent: str
    user: str | None
    signed: bool
    context: dict[str, str]


class _WidgetResource(Resource):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.settings, self.recent = from_environment(WidgetSettings, "widget"), _recent()
        self.secret = services.settings.signing_secret()

    def on_options(self, req: falcon.Request, resp: falcon.Response) -> None:
        resp.status = 204
        resp.set_headers(_PREFLIGHT)

    def visit(self, call: Call, query: KeyQuery, page: Page) -> Visit:
        key, environ = self._key(query.key), call.req.env
        if not allows_origin(key.origins, environ.get("HTTP_ORIGIN", "")[:300]):
            self.count(key.publisher, "wrong_origin")
            raise Problem(403, "This key is not for this site. Make one whose `origins` name it")
        address = address_of(environ, self.settings.proxies)
        if self.recent.add(f"call {key.id} {address.network}", wall_clock(), SECOND) > (key.rate or self.settings.rate):
            self.count(key.publisher, "too_fast")
            raise Problem(429, "Too many calls from this address")
        if page.user and not is_signed(login_secret(self.secret, key.publisher), page.user, page.signature or ""):
            raise Problem.of(403, Fault("Expected the HMAC-SHA256 of `user` under the widget's secret", "signature"))
        kept = self.settings.context_names
        context = {
            name: value if isinstance(value, str) else as_text(value)[:MAX_CONTEXT_VALUE]
            for name, value in page.context.items()
            if name in kept and value != ""
        }
        user_agent = environ.get("HTTP_USER_AGENT", "")[:512]
        return Visit(key.publisher, address, user_agent, page.user or page.visitor_id, bool(page.user), context)

    def count(self, publisher: str, outcome: str) -> None:
        self.services.meter.counts["widget", publisher, outcome] += 1

    def _key(self, text: str) -> Key:
        try:
            key = self.services.keyring.identify(text)
        except Problem:
            raise Problem(401, "Send a valid public key as `?key=KEY`") from None
        if key.kind != "public":
            raise Problem(403, "This call takes a public key. Any other must never be put on a page")
        return key


_PREFLIGHT = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": "POST",
    "Access-Control-Allow-Headers": "Content-Type",
    "Access-Control-Max-Age": "86400",
}


def _open_to_pages(req: falcon.Request, resp: falcon.Response, resource: object, params: dict[str, Any]) -> None:
    """A page may read any answer, errors too: no cookie is involved, and the key's origins decide what is answered."""
    resp.set_header("Access-Control-Allow-Origin", "*")
    if (req.content_length or 0) > MAX_BODY:
        raise Problem(413, f"The widget's calls take up to {MAX_BODY:,} bytes")


def _live_article(page: Page, snapshot: Snapshot) -> str | None:
    link = None if page.article or not page.url else link_id(page.url)
    article = snapshot.view(Links).find(snapshot, link) if link else snapshot.live.get(page.article or "")
    return article.id if article else None


class PageLists(Struct):
    article: Annotated[str | None, Meta(description="The page's article, if it is a live one.")]
    lists: list[Recommendation]


class WidgetLists(_WidgetResource):
    path = "/v1/widget/lists"

    @falcon.before(_open_to_pages)
    @operation(NO_KEY)
    def on_post(self, call: Call, query: KeyQuery, body: WantedLists) -> PageLists:
        """Get the lists of one page, with no article twice

        The `Origin` header must be one of the key's. This counts no read.
        """
        visit, serving = self.visit(call, query, body), self.services.serving
        replica, reader, degraded = serving.open(visit.publisher, visit.user, call.req.env)
        made, shown = [], list(body.exclude)
        with replica.lock:
            snapshot, now = replica.snapshot, replica.now()
            article = _live_article(body, snapshot)
            common = Query(visit.user, article or body.article, context=visit.context, linked=True)
            for wanted in body.lists:
                asked = structs.replace(common, **structs.asdict(wanted) | {"limit": wanted.limit or UNSTATED})
                made.append(self.services.facade.recommend(asked, reader, snapshot, now, degraded, shown))
                shown += [article.id for article in made[-1].articles]
        crawler = is_crawler(visit.user_agent)
        lists = [Recommendation.of("" if crawler else serving.record(visit.publisher, common, a, now), a) for a in made]
        for item in (item for each in lists for item in each.items if not is_web_link(item.image)):
            item.image = None
        return PageLists(article, lists)


class WidgetEvents(_WidgetResource):
    path = "/v1/widget/events"

    @falcon.before(_open_to_pages)
    @operation(NO_KEY, status=204)
    def on_post(self, call: Call, query: KeyQuery, body: PageEvents) -> None:
        """Report what a reader did on a page

        Repeats, crawlers, unknown articles and lists that this service did not serve are dropped.
        """
        visit = self.visit(call, query, body)
        if is_crawler(visit.user_agent):
            self.count(visit.publisher, "crawler")
            return
        if self.services.replicas.away:
            raise RedisAway
        events = list(self._events(visit, body))
        for kind in (Impression, Engagement):
            if batch := [event for event in events if isinstance(event, kind)]:
                self.services.log.append(visit.publisher, batch)
        if LoginEvent() in body.events and self._times("login", self._who(visit)) <= MAX_REPORTS:
            assert body.visitor_id and body.user
            self.services.log.append(visit.publisher, [Merge(body.visitor_id, body.user)])

    def _events(self, visit: Visit, body: PageEvents) -> Iterator[Impression | Engagement]:
        page = cache(lambda: self._article(visit, body))
        for event in body.events:
            match event:
                case SeenEvent() if self._was_served(visit, event.recommendation):
                    yield from self._sighting(visit, event)
                case ClickEvent() if self._was_served(visit, event.recommendation):
                    yield from self._click(visit, event, body)
                case ReadEvent() if page() is None:
                    self.count(visit.publisher, "unknown_page")
                case ReadEvent() if read := self._new_read(visit, page() or "", Page(url=event.referrer)):
                    yield read
                case EngagementEvent() if event != EngagementEvent() and (article := page()):
                    if self._times("stay", self._who(visit), article) <= MAX_REPORTS:
                        yield Engagement(article, visit.user, seconds=event.seconds, scroll=event.scroll)

    def _was_served(self, visit: Visit, id: str) -> bool:
        return self.services.list_ids.read(visit.publisher, id) is not None

    def _sighting(self, visit: Visit, event: SeenEvent) -> Iterator[Engagement]:
        """A row that scrolls comes into view card by card."""
        if self._times("seen", event.recommendation) <= MAX_REPORTS:
            with self._snapshot(visit) as snapshot:
                known = list(filter(snapshot.live.get, event.articles))
            if seen := tuple(id for id in known if self._times("card", event.recommendation, id) == 1):
                yield Engagement(user=visit.user, recommendation=event.recommendation, seen=seen)

    def _click(self, visit: Visit, event: ClickEvent, page: Page) -> Iterator[Impression | Engagement]:
        is_first = self._times("click", event.recommendation, event.article) == 1
        if is_first and self._article(visit, Page(article=event.article)):
            if read := self._new_read(visit, event.article, page):
                yield structs.replace(read, recommendation=event.recommendation, slot=event.slot)
            else:  # a click, but no second read
                yield Engagement(event.article, visit.user, recommendation=event.recommendation)

    def _article(self, visit: Visit, page: Page) -> str | None:
        """A public key can speak only of articles that the catalogue holds."""
        with self._snapshot(visit) as snapshot:
            live = _live_article(page, snapshot)
        if live or not (id := page.article or link_id(page.url or "")):
            return live
        return id if Catalogue(self.services.client, visit.publisher).by_id([id]) else None

    @contextmanager
    def _snapshot(self, visit: Visit) -> Iterator[Snapshot]:
        replica = self.services.replicas.held(visit.publisher)
        assert replica is not None  # the key was found in it
        with replica.lock:
            yield replica.snapshot

    def _new_read(self, visit: Visit, article: str, came_from: Page) -> Impression | None:
        """Anyone can make up visitors and user agents, so an address has only so many reads of an article."""
        is_new = self._times("read", self._who(visit), article) == 1
        if is_new and not visit.signed:
            from_there = self._times("address", visit.publisher, visit.address.network, article)
            is_new = from_there <= self.settings.reads_per_address
        self.count(visit.publisher, "read" if is_new else "unforwarded" if self._is_crowd(visit) else "repeat")
        if not is_new:
            return None
        with self._snapshot(visit) as snapshot:
            previous = None if visit.user else _live_article(came_from, snapshot)
        previous = None if previous == article else previous
        return Impression(article, visit.user, context=visit.context, source="widget", previous=previous)

    def _is_crowd(self, visit: Visit) -> bool:
        """Whether a dropped read looks like one of many readers' behind a proxy that does not say who they are."""
        if visit.signed or not visit.address.is_proxy:
            return False
        is_another = self._times("dropped", self._who(visit)) == 1
        crowd, window = f"crowd {visit.publisher} {visit.address.network}", millis(self.settings.repeat_window)
        return self.recent.add(crowd, wall_clock(), window, is_another) > CROWD

    def _who(self, visit: Visit) -> str:
        return repr((visit.publisher, visit.user or (visit.address.network, visit.user_agent)))

    def _times(self, *thing: str) -> int:
        return self.recent.add(repr(thing), wall_clock(), millis(self.settings.repeat_window))


class LoginSecret(Struct):
    secret: str


class WidgetSecret(Resource):
    path = "/v1/widget/secret"

    @operation()
    def on_get(self, call: Call) -> LoginSecret:
        """Get the secret with which a portal's server signs a login for the widget

        The signature is the hexadecimal HMAC-SHA256 of the user's id, with this text as the key.
        """
        return LoginSecret(login_secret(self.services.settings.signing_secret(), call.publisher))
