"""The calls that a public key can make."""

from collections.abc import Iterator
from functools import cache
from random import getrandbits
from typing import Annotated, Any, TypeGuard

import falcon
from msgspec import UNSET, Meta, Struct, UnsetType, structs

from scarec.api.conversions import last_reads
from scarec.api.inputs import as_text
from scarec.api.keys import Key
from scarec.api.operation import NO_KEY, Call, Resource, operation
from scarec.api.page_names import catalogue_id, live_article, names_of, page_name
from scarec.api.problems import Fault, Problem
from scarec.api.resources.recommendations import Recommendation
from scarec.api.services import Services
from scarec.api.visitors import address_of, allows_origin, is_crawler, is_signed, login_secret
from scarec.api.widget_guards import Guards, Visit
from scarec.api.widget_inputs import (
    MAX_CONTEXT_VALUE,
    ClickEvent,
    ConversionEvent,
    EngagementEvent,
    LoginEvent,
    Page,
    PageEvents,
    ReadEvent,
    SeenEvent,
    WantedLists,
)
from scarec.list_ids import OWN
from scarec.recommend.query import UNSTATED, Query
from scarec.records import Article, Engagement, Impression, Source
from scarec.signals.links import is_web_link
from scarec.storage.catalogue import Catalogue
from scarec.storage.log.entries import Merge
from scarec.storage.readers.waiting_reads import WaitingReads
from scarec.storage.snapshots.replica import Replica
from scarec.storage.snapshots.replicas import RedisAway

MAX_BODY = 2**16


class KeyQuery(Struct):
    key: Annotated[str, Meta(max_length=256, description="A public key.")]


class _WidgetResource(Resource):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.settings = services.settings.widget
        self.guards = Guards(self.settings)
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
        if self.guards.is_too_fast(key.id, address, key.rate):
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


class PageLists(Struct):
    article: Annotated[str | None, Meta(description="The page's article, if it is a live one.")]
    lists: list[Recommendation]
    view: Annotated[str | UnsetType, Meta(description="Keeps this page view's later lists in their variants.")] = UNSET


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
        made, shown, view = [], list(body.exclude), None if visit.user else body.view or f"{getrandbits(64):016x}"
        with replica.lock:
            snapshot, now = replica.snapshot, replica.now()
            live = live_article(page_name(body.article, body.url), snapshot)
            article = live.id if live else None
            common = Query(visit.user, article or body.article, context=visit.context, linked=True, view=view)
            for wanted in body.lists:
                asked = structs.replace(common, **structs.asdict(wanted) | {"limit": wanted.limit or UNSTATED})
                answer = self.services.facade.recommend(asked, reader, snapshot, now, degraded, shown)
                made.append((structs.replace(asked, exclude=tuple(shown)), answer))
                shown += [article.id for article in answer.articles]
        crawler = is_crawler(visit.user_agent)
        lists = [Recommendation.of("" if crawler else serving.record(visit.publisher, q, a, now), a) for q, a in made]
        for item in (item for each in lists for item in each.items if not is_web_link(item.image)):
            item.image = None
        return PageLists(article, lists, view if view and any(each.variant for each in lists) else UNSET)


class WidgetEvents(_WidgetResource):
    path = "/v1/widget/events"

    @falcon.before(_open_to_pages)
    @operation(NO_KEY, status=204)
    def on_post(self, call: Call, query: KeyQuery, body: PageEvents) -> None:
        """Report what a reader did on a page

        Repeats, crawlers and lists that this service did not serve are dropped. The read of a page that is no known
        article is held for a while, and counts if the article comes.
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
                self.store.log.append(visit.publisher, batch)
        if LoginEvent() in body.events and self.guards.is_plausible("login", visit.who):
            assert body.visitor_id and body.user
            merges = [Merge(body.visitor_id, body.user)]
            WaitingReads(self.store, visit.publisher).merge(merges)
            self.store.log.append(visit.publisher, merges)

    def _events(self, visit: Visit, body: PageEvents) -> Iterator[Impression | Engagement]:
        page = page_name(body.article, body.url)
        find_article = cache(lambda: self._article(visit, page))
        for event in body.events:
            match event:
                case SeenEvent() if self._was_served(visit, event.recommendation):
                    yield from self._sighting(visit, event)
                case ClickEvent() if self._was_served(visit, event.recommendation):
                    yield from self._click(visit, event, page)
                case ReadEvent() if (article := find_article()) is None:
                    self._hold(visit, page, page_name(url=event.referrer))
                case ReadEvent() if article and (read := self._read(visit, article, page_name(url=event.referrer))):
                    yield read
                case EngagementEvent() if (event.seconds, event.scroll) != (None, None) and (article := find_article()):
                    yield from self._stay(visit, event, article)
                case ConversionEvent() if self.guards.allows_conversion(visit, event.conversion, event.value):
                    yield self._conversion(visit, event, find_article(), body.visitor_id)

    def _was_served(self, visit: Visit, id: str) -> bool:
        return self.services.list_ids.read(visit.publisher, id) is not None

    def _served_or_none(self, visit: Visit, id: str | None) -> str | None:
        return id if id and self._was_served(visit, id) else None

    def _is_own(self, visit: Visit, id: str) -> bool:
        """The portal's own list names its cards by their addresses, and may hold pages that the catalogue lacks."""
        origin = self.services.list_ids.read(visit.publisher, id)
        return origin is not None and origin.strategy == OWN

    def _sighting(self, visit: Visit, event: SeenEvent) -> Iterator[Engagement]:
        """A row that scrolls comes into view card by card."""
        if not self.guards.is_plausible("seen", event.recommendation):
            return
        if self._is_own(visit, event.recommendation):
            if self.guards.is_first("own", event.recommendation):
                yield Engagement(user=visit.user, recommendation=event.recommendation)
            return
        known = {id: article for id in event.articles if (article := self._live(visit, page_name(id)))}
        pages = {id: article.same_as or article.id for id, article in known.items()}
        new = [id for id in known if self.guards.is_first("card", event.recommendation, id)]
        seen = [id for id in new if self.guards.allows_sighting(visit, pages[id])]
        teaching = {id for id in new if self.guards.sighting_teaches(visit, pages[id])}
        for muted in (None, True):
            if cards := tuple(id for id in seen if (id not in teaching) == bool(muted)):
                yield Engagement(user=visit.user, recommendation=event.recommendation, seen=cards, muted=muted)
        if visit.user and (private := tuple(id for id in new if id not in seen)):
            yield Engagement(user=visit.user, seen=private)  # with no list, it tells on this reader's lists alone

    def _click(self, visit: Visit, event: ClickEvent, page: str | None) -> Iterator[Impression | Engagement]:
        is_own = self._is_own(visit, event.recommendation)
        name = page_name(url=event.article) if is_own else page_name(event.article)
        if name is None or not self.guards.is_first("click", event.recommendation, name):
            return
        if not (article := self._article(visit, name)) and not is_own:
            return
        id = article.id if article else catalogue_id(name)
        read, counts = article and self._read(visit, article, page), self.guards.allows_click(visit, id)
        teaches = counts and (is_own or self.guards.click_teaches(visit, (article and article.same_as) or id))
        if counts and read and read.source != "widget-uncounted":
            source = read.source if teaches else "widget-muted"
            yield structs.replace(read, recommendation=event.recommendation, slot=event.slot, source=source)
            return
        if read:
            yield read
        if counts:  # a click, but no read that counts
            yield Engagement(id, visit.user, recommendation=event.recommendation, muted=not teaches or None)

    def _stay(self, visit: Visit, event: EngagementEvent, article: Article) -> Iterator[Engagement]:
        if not self.guards.is_plausible("stay", visit.who, article.id):
            return
        led_here = self._served_or_none(visit, event.recommendation)
        report = Engagement(article.id, visit.user, seconds=event.seconds, scroll=event.scroll, recommendation=led_here)
        if event.seconds is None:
            yield report
        elif stay := self.guards.judge_stay(visit, names_of(article), event.seconds, event.earlier_seconds):
            earlier = event.earlier_seconds if stay.is_correction else None
            yield structs.replace(report, earlier_seconds=earlier, muted=not stay.teaches or None)

    def _conversion(
        self, visit: Visit, event: ConversionEvent, page: Article | None, visitor: str | None
    ) -> Engagement:
        article = page and page.id
        if not article and visit.user:  # who has just logged in may still have their reads under the visitor's id
            readers = [(user, None) for user in (visitor, visit.user) if user]
            article = next(filter(None, last_reads(self.store, visit.publisher, readers)), None)
        if not article and (before := self._live(visit, page_name(url=event.referrer))):
            article = before.id
        credited = article if article and self.guards.allows_credit(visit, article) else None
        return Engagement(
            credited,
            visit.user,
            recommendation=self._served_or_none(visit, event.recommendation),
            conversion=event.conversion,
            value=event.value,
            muted=True if credited and not self.guards.credit_teaches(visit, credited) else None,
        )

    def _read(self, visit: Visit, article: Article, came_from: str | None) -> Impression | None:
        source = self.guards.judge_read(visit, names_of(article))
        if source and source != "widget-uncounted":
            self.count(visit.publisher, "read")
        elif self.guards.is_crowd(visit):
            self.count(visit.publisher, "unforwarded")
        else:
            self.count(visit.publisher, "same_address" if source else "repeat")
        if not _is_worth_logging(source, visit):
            return None
        before = None if visit.user else self._live(visit, came_from)
        previous = before.id if before and before.id != article.id else None
        return Impression(article.id, visit.user, context=visit.context, source=source, previous=previous)

    def _hold(self, visit: Visit, page: str | None, came_from: str | None) -> None:
        self.count(visit.publisher, "unknown_page")
        if page is None:
            return
        source = self.guards.judge_read(visit, [page])
        if _is_worth_logging(source, visit) and self.guards.allows_holding(visit):
            now, previous = self._replica(visit).now(), None if visit.user else came_from
            read = Impression(page, visit.user, now, visit.context, source=source, previous=previous)
            self.services.late_articles.hold(visit.publisher, read)

    def _article(self, visit: Visit, page: str | None) -> Article | None:
        """A public key can speak only of articles that the catalogue holds."""
        if (live := self._live(visit, page)) or page is None:
            return live
        self.services.replicas.fetch(visit.publisher)  # what was synced shows in every worker's next answer
        id = catalogue_id(page)
        return self._live(visit, page) or Catalogue(self.store, visit.publisher).by_id([id]).get(id)

    def _live(self, visit: Visit, page: str | None) -> Article | None:
        replica = self._replica(visit)
        with replica.lock:
            return live_article(page, replica.snapshot)

    def _replica(self, visit: Visit) -> Replica:
        replica = self.services.replicas.cached(visit.publisher)
        assert replica is not None  # the key was found in it
        return replica


def _is_worth_logging(source: Source | None, visit: Visit) -> TypeGuard[Source]:
    """A read that is not counted is kept for its reader's history alone."""
    return source is not None and (source != "widget-uncounted" or visit.user is not None)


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
