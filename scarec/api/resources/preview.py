"""What an editor looks at before making a rule."""

from itertools import islice
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, structs

from scarec.api.documents import Items, optional_time
from scarec.api.operation import ADMIN_ONLY, Call, PublisherQuery, Resource, operation
from scarec.api.resources.recommendations import Item, Recommendation, as_asked
from scarec.recommend.query import Query
from scarec.records import Article
from scarec.signals.links import Links, link_id
from scarec.signals.live import LiveArticles
from scarec.storage.catalogue import Catalogue


class PreviewItem(Item):
    pinned: bool


class PreviewList(Struct):
    strategy: str
    placement: str | None
    variant: str | None
    items: list[PreviewItem]


class Preview(Resource):
    path = "/v1/preview"

    @operation(ADMIN_ONLY)
    def on_get(self, call: Call, query: Query) -> PreviewList:
        """Get a reader's list without counting it as served"""
        replica, reader = self.services.replicas.fetch(call.publisher, query.user)
        with replica.lock:
            answer = self.services.facade.recommend(as_asked(call, query), reader, replica.snapshot, replica.now())
        items = enumerate(Recommendation.of("", answer).items)
        marked = [PreviewItem(**structs.asdict(item), pinned=place in answer.pinned) for place, item in items]
        return PreviewList(answer.strategy, answer.placement, answer.variant, marked)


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
