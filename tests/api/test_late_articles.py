"""Reads of a page whose article has not arrived."""

import hmac
import secrets
from random import Random

import pytest

from scarec.api.late_articles import LateArticles
from scarec.api.meter import Meter
from scarec.api.page_names import page_name
from scarec.api.visitors import Address
from scarec.api.widget_guards import Guards, Visit
from scarec.records import ArticleChange, ArticleUpdate, Impression
from scarec.settings import Settings
from scarec.settings.sections import WidgetSettings
from scarec.storage.log.entries import Merge
from scarec.storage.readers.waiting_reads import BATCH, WaitingReads
from scarec.storage.redis import keys
from scarec.storage.snapshots.replicas import Replicas
from scarec.times import MINUTE, parse_time, wall_clock
from tests.api.newsdesk import ORIGIN, Browser, ids
from tests.servers import eventually
from tests.storage.site import Site


@pytest.fixture
def browser(desk):
    key = desk.public_key()
    return lambda **traits: Browser(desk.service, key, **traits)


def counted(desk):
    """Once all that can be released has been."""
    held = WaitingReads(desk.service.store(), desk.publisher)
    eventually(lambda: not {page_name("x"), page_name(url=f"{ORIGIN}/x")} & {*held.pages()})
    desk.call("POST", "sync")
    items = desk.call("GET", "recommendations", strategy="popular", window="1h", limit=20)["items"]
    return {item["id"]: item["score"] for item in items if item["score"]}


def test_reads_before_the_article_count_once_and_at_their_own_time(desk, browser):
    visitor, began = secrets.token_hex(16), wall_clock()
    readers = [browser(visitor=visitor), browser(address="198.51.100.1")]
    for reader in readers * 2:
        reader.tell(page="x", referrer=f"{ORIGIN}/h")
        reader.tell(page="sport")
        reader.send("events", article="made up", events=[{"type": "read"}])
    browser(address="198.51.100.2").send("events", article="x", events=[{"type": "read"}])
    published = wall_clock()
    desk.publish("x")
    for reader in [*readers, browser(address="198.51.100.2")]:
        reader.tell(page="x")
    assert counted(desk) == {"x": 3}
    assert desk.call("GET", "recommendations", strategy="next", article="h")["items"][0]["reason"].startswith("Often")
    assert "x" not in ids(*readers[0].lists({"limit": 20}))
    desk.report("stats/articles", lambda report: report["items"])  # an export gives a slow archive only seconds
    (read,) = desk.call("GET", f"users/visitor:{visitor}")["impressions"]
    assert read["article"] == "x" and began <= parse_time(read["at"]) <= published


def test_a_visitors_held_reads_go_to_the_login(desk, browser):
    secret, visitor = desk.call("GET", "widget/secret")["secret"], secrets.token_hex(16)
    browser(visitor=visitor).tell(page="x")
    browser(visitor=visitor, user="ann", signature=hmac.new(secret.encode(), b"ann", "sha256").hexdigest()).tell(
        "login"
    )
    desk.publish("x")
    assert counted(desk) == {"x": 1}
    assert "x" not in desk.newest(user="ann", limit=20) and "x" in desk.newest(user=f"visitor:{visitor}", limit=20)


def test_waiting_for_the_article_gives_an_address_no_second_allowance(desk, browser):
    for n in range(30):
        if n == 15:
            desk.publish("x")
        browser(visitor=secrets.token_hex(16)).tell(page="x")
    assert counted(desk) == {"x": 10}


def test_one_address_can_take_only_a_small_part_of_the_room(publisher):
    settings = WidgetSettings()
    guards = Guards(settings)
    flood, other = (Visit(publisher, Address(network, False), "", None, False, {}) for network in "ab")
    assert sum(guards.allows_holding(flood) for _ in range(settings.max_held)) <= settings.max_held / 10
    assert guards.allows_holding(other)


@pytest.fixture
def site(redis_url, publisher, tmp_path):
    return Site(Settings(data_dir=tmp_path, redis_url=redis_url), publisher)


@pytest.fixture
def held(site):
    return WaitingReads(site.store, site.publisher)


def release(site):
    """As a worker that has just started."""
    replicas = Replicas(site.store)
    replicas.fetch(site.publisher)
    LateArticles(site.store, replicas, Meter(site.store)).release()
    site.settle()


def logged_by_a_worker_that_then_died(site, fetched):
    site.write(*(Impression("x", read.user, read.at, id=f"held:{id}") for id, _, read in fetched))


def test_a_worker_that_dies_midway_neither_loses_nor_doubles_a_read(site, held):
    for n in range(BATCH + 20):
        held.hold(Impression("id:x", None, wall_clock() - n), 10_000)
    site.write(ArticleChange(ArticleUpdate("x")))
    logged_by_a_worker_that_then_died(site, held.on_page("id:x")[:7])
    release(site)
    assert (len(site.rows()), held.pages()) == (BATCH + 20, [])


def test_a_login_during_the_release_still_gets_the_read(site, held):
    held.hold(Impression("id:x", "visitor", wall_clock()), 10)
    site.write(ArticleChange(ArticleUpdate("x")))
    fetched = held.on_page("id:x")
    held.merge([Merge("visitor", "ann")])
    site.write(Merge("visitor", "ann"))
    logged_by_a_worker_that_then_died(site, fetched)
    held.settle(fetched)
    release(site)
    assert (len(site.history("ann")), len(site.history("visitor")), len(site.rows())) == (1, 0, 1)


@pytest.mark.parametrize("erased", ["visitor", "ann"])
def test_a_merged_read_is_found_and_forgotten_under_either_id(held, erased):
    for user in ("visitor", "bob"):
        held.hold(Impression("id:x", user, 5), 10)
    held.merge([Merge("visitor", "ann")])
    assert held.of(erased) == [Impression("id:x", "ann", 5)]
    held.forget([erased])
    assert [each.read.user for each in held.on_page("id:x")] == ["bob"]


def test_held_reads_are_bounded_and_leave_nothing_behind(site, held):
    random, users = Random(1), ["ann", "bob", "zoë"]
    held.hold(Impression("id:first"), 25)
    started = wall_clock()
    eventually(lambda: wall_clock() > started)
    for _ in range(200):
        held.hold(Impression(f"id:{random.randrange(9)}", random.choice([*users, None])), 25)
        held.merge([Merge(*random.sample(users, 2))])
    held.expire(MINUTE)
    assert sum(len(held.on_page(page)) for page in held.pages()) == 25 and "id:first" not in held.pages()
    held.expire(0)
    assert site.store.client.keys(keys.Key("*", "", "").of(site.publisher)) == []
