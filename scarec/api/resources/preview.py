"""What an editor looks at before making a rule."""

from itertools import islice
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, structs

from scarec.api.documents import Items, optional_time
from scarec.api.operation import ADMIN_ONLY, Call, PublisherQuery, Resource, operation
from scarec.api.resources.recommendations import Item, Recommendation, as_asked
from scarec.recommend.facade import Workings
from scarec.recommend.placing import Factor, Move, passed_over, placings
from scarec.recommend.query import Query
from scarec.records import Article, Goal
from scarec.signals.links import Links, link_id
from scarec.signals.live import LiveArticles
from scarec.storage.catalogue import Catalogue


class PreviewItem(Item):
    pinned: bool
    factors: Annotated[list[Factor], Meta(description="Of the score that `ranker` gave it, strongest first.")]
    moves: Annotated[list[Move], Meta(description="What had a say in its place, other than its score.")]
    boost: float | None


class PreviewList(Struct):
    strategy: str
    placement: str | None
    variant: str | None
    goal: Goal
    items: list[PreviewItem]
    passed_over: Annotated[int, Meta(description="Candidates that gave way to a cap, or repeated a story.")]


class Preview(Resource):
    path = "/v1/preview"

    @operation(ADMIN_ONLY)
    def on_get(self, call: Call, query: Query) -> PreviewList:
        """Get a reader's list, with why each article stands where it does

        It does not explore, and does not count as served.
        """
        replica, reader = self.services.replicas.fetch(call.publisher, query.user)
        watched: list[Workings] = []  # stays empty where an experiment shows the portal's own list
        with replica.lock:
            asked = as_asked(call, query), reader, replica.snapshot, replica.now()
            answer = self.services.facade.recommend(*asked, explores=False, watch=watched.append)
            why, passed = (placings(answer, *watched), passed_over(*watched)) if watched else ([], 0)
        pairs = zip(Recommendation.of("", answer).items, why, strict=True)
        items = [PreviewItem(**structs.asdict(item), **structs.asdict(placing)) for item, placing in pairs]
        return PreviewList(answer.strategy, answer.placement, answer.variant, answer.goal or "clicks", items, passed)


class Search(PublisherQuery):
    q: Annotated[str, Meta(max_length=4096, description="Words of the title, an id or a URL.")] = ""
    limit: Annotated[int, Meta(ge=1, le=100)] = 20


class FoundArticle(Struct):
    id: str
    title: str | None
    url: str | None
    image: str | None
    category: str | None
    published_at: str | None


class CatalogueSearch(Resource):
    path = "/v1/catalogue"

    @operation(ADMIN_ONLY)
    def on_get(self, call: Call, query: Search) -> Items[FoundArticle]:
        """Find articles, newest first

        Words are looked for in the live articles. An id finds any article.
        """
        text, link = query.q.strip(), link_id(query.q.strip())
        found = Catalogue(self.store, call.publisher).by_id([text, link or text])
        replica, _ = self.services.replicas.fetch(call.publisher)
        with replica.lock:
            snapshot = replica.snapshot
            matches = [snapshot.view(Links).find(snapshot, link)] if link else _titled(snapshot.live, text, query.limit)
        pages = {a.same_as or a.id: a for a in (*found.values(), *matches) if a}
        articles = islice(pages.items(), query.limit)
        return Items(
            [FoundArticle(id, a.title, a.url, a.image, a.category, optional_time(a.published_at)) for id, a in articles]
        )


def _titled(live: LiveArticles, text: str, limit: int) -> list[Article | None]:
    words, found = set(text.casefold().split()), []  # type: set[str], list[Article | None]
    for article in filter(None, map(live.articles.__getitem__, np.argsort(-live.facts["born"]).tolist())):
        if all(map((article.title or "").casefold().__contains__, words)) and not article.withdrawn:
            found.append(article)
            if len(found) == limit:
                break
    return found
