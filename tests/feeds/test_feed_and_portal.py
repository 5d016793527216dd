"""A page that comes by feed and from the portal, on a running service."""

import msgspec
import pytest

from scarec.records import Article
from scarec.settings import Settings
from scarec.signals.history import article_key
from scarec.signals.links import link_id
from scarec.storage.catalogue import Catalogue
from scarec.storage.redis import keys
from scarec.storage.redis.connection import connect
from scarec.storage.store import Store
from tests.api.newsdesk import ORIGIN, Browser, Desk, ids
from tests.feeds.feed_server import item, rss
from tests.servers import eventually

A, B, C = (link_id(f"{ORIGIN}/{name}") for name in "abc")


@pytest.fixture
def desk(service, publisher, portal):
    """The portal sends a before the feed does, and b after. The feed then has nothing new."""
    desk = Desk(service, publisher)
    desk.publish("a")
    portal.pages["/feed"] = 200, {"ETag": '"1"'}, [rss(item("a"), item("b"))]
    feed = desk.call("POST", "feeds", {"url": f"{portal.url}/feed"})
    eventually(lambda: desk.call("GET", f"feeds/{feed['id']}")["status"] == "ok")
    desk.call("DELETE", f"feeds/{feed['id']}")
    desk.call("POST", "impressions", {"article": B, "user": "ann"})
    desk.publish("abc")
    return desk


def ranked(desk, *articles):
    return [each["id"] for each in desk.call("POST", "rank", {"articles": articles, "strategy": "popular"})["items"]]


def test_it_is_one_article_in_lists_histories_the_widget_and_search(desk, service):
    assert (desk.newest(), desk.newest(user="ann")) == ("abc", "ac")
    assert desk.newest(article=A) == desk.newest(exclude=A) == "bc"
    first, second = Browser(service, desk.public_key()).lists({"limit": 1}, {}, url=f"{ORIGIN}/b?utm_source=x")
    assert sorted(ids(first) + ids(second)) == ["a", "c"]
    assert ranked(desk, "c", B, "b", "a") == [B, "c", "a"]
    for text in (f"{ORIGIN}/b", B):
        assert [found["id"] for found in desk.call("GET", "catalogue", q=text)["items"]] == ["b"]


def test_takedowns_and_restores_under_either_id_hold_at_once_and_after_a_rebuild(desk, service, publisher):
    stream = service.child("stream")
    stream.suspend()
    try:
        desk.call("DELETE", f"articles/{A}")
        desk.call("DELETE", "articles/b")
        assert desk.newest() == "c" and ranked(desk, "a", B, "c") == ["c"]
    finally:
        stream.resume()
    desk.call("POST", f"articles/{B}/restore")

    def state():
        desk.call("POST", "sync")
        withdrawn = [desk.call("GET", f"articles/{id}")["withdrawn"] for id in ("a", A, "b", B)]
        return desk.newest(), desk.newest(user="ann"), withdrawn

    assert state() == ("bc", "c", [True, True, False, False])
    assert (rebuilt := service.command("rebuild", "--publisher", publisher)).returncode == 0, rebuilt.stderr
    assert state() == ("bc", "c", [True, True, False, False])


def test_records_that_are_older_than_pages_are_joined(redis_url, publisher):
    moved = link_id(f"{ORIGIN}/old-slug")
    old = [
        *(Article(name, url=f"{ORIGIN}/{name}", withdrawn=name == "b") for name in "abcd"),
        Article(A, url=f"{ORIGIN}/a?ref=rss", withdrawn=True),
        Article(B, url=f"{ORIGIN}/b"),
        Article(C, recommendable=False),  # as a poll retired it
        Article(moved, url=f"{ORIGIN}/d", domain="news.example"),
        *(Article(str(n), url=ORIGIN) for n in range(1200)),
    ]
    client = connect(redis_url)
    client.hset(keys.CATALOGUE.of(publisher), mapping={article_key(a.id): msgspec.msgpack.encode(a) for a in old})
    catalogue = Catalogue(Store(Settings(redis_url=redis_url)), publisher)
    for _ in range(2):
        catalogue.join_pages()
        assert {a.id: a.same_as for a in catalogue if a.same_as} == {A: "a", B: "b", C: "c", moved: "d"}
        found = catalogue.by_id([article.id for article in old]).values()
        assert {a.id for a in found if a.withdrawn or not a.recommendable} == {"a", A, "b", B}
        assert len(catalogue) == len(found) == len(old)
