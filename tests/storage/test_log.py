"""What the log promises of retries, served lists and entries that cannot be read."""

from dataclasses import replace

import msgspec
import pytest

from scarec.api.list_ids import ListIds
from scarec.api.meter import Meter
from scarec.api.serving import Serving
from scarec.recommend.facade import Facade
from scarec.recommend.query import Query
from scarec.records import ArticleChange, ArticleUpdate, Document, Impression, ServedList
from scarec.storage.catalogue import Catalogue
from scarec.storage.log.aside import Aside
from scarec.storage.log.entries import LAST_SEQUENCE, position_at, to_stream_id
from scarec.storage.log.log import NoSuchPublisher
from scarec.storage.redis.connection import UNAVAILABLE, key
from scarec.storage.snapshots.replicas import Replicas
from scarec.times import DAY, HOUR, wall_clock
from tests.archive.site import T

_CROWD = "for n = 1, 2000001 do redis.call('ZADD', KEYS[1], ARGV[1], n) end"


def test_a_retry_id_is_remembered_for_a_day_however_many_follow_it(site):
    def repeats():
        return site.log.append(site.publisher, [Impression("a", id="first")]).repeats

    assert repeats() == 0
    site.log.client.eval(_CROWD, 1, ids := key(site.publisher, "ids"), wall_clock() + 1000)
    site.sweep()
    assert repeats() == 1
    site.log.client.unlink(ids)


def test_readers_and_retry_ids_go_when_both_clocks_say_so(site):
    site.log.append(site.publisher, [Impression("a", "ann", id="r")], arrived=(then := wall_clock() - 31 * DAY))
    site.sweep(then + HOUR)
    assert len(site.history("ann")) == site.log.client.zcard(key(site.publisher, "ids")) == 1
    site.sweep()
    assert len(site.history("ann")) == site.log.client.zcard(key(site.publisher, "ids")) == 0


def test_the_readers_beyond_the_limit_go_oldest_first(site):
    site.settings = replace(site.settings, max_readers=2)
    for age, user in enumerate("abc"):
        site.log.append(site.publisher, [Impression("x", user)], arrived=wall_clock() - age * HOUR)
    site.sweep()
    assert [len(site.history(user)) for user in "abc"] == [1, 1, 0]


def test_positions_go_on_rising_from_a_log_that_is_ahead_of_the_clock(site):
    ahead = position_at(wall_clock() + DAY) + LAST_SEQUENCE - 1
    site.log.client.hset(key(site.publisher, "head"), "floor", to_stream_id(ahead))
    assert [site.log.append(site.publisher, [Impression("a")]).position for _ in range(3)] == [
        ahead + n for n in (1, 2, 3)
    ]
    assert all(entry.arrived <= wall_clock() for entry in site.log.read(site.publisher, 0))


def test_served_lists_outlast_an_error_of_redis_and_count_once(site):
    site.write(ArticleChange(ArticleUpdate("a")))
    client = site.log.client
    serving = Serving(Facade(), Replicas(client, client, site.settings), site.log, ListIds(b"key"), Meter(client))
    id, _ = serving.recommend(site.publisher, Query(), {})
    client.config_set("maxmemory", 1)
    try:
        with pytest.raises(UNAVAILABLE):
            serving.flush()
    finally:
        client.config_set("maxmemory", 0)
    serving.flush()
    site.write(ServedList(id, T, None, None, "next", None, None, False, ["a"]))  # as after an answer that was lost
    assert [row["id"] for row in site.rows("lists")] == [id]


def test_a_served_list_makes_no_publisher(site):
    with pytest.raises(NoSuchPublisher):
        site.log.append(site.publisher, [ServedList("list", T, None, None, "next", None, None, False, [])])
    assert site.publisher not in site.log.publishers()


def test_an_unreadable_record_is_set_aside_and_the_rest_go_on(site):
    poisoned = ArticleUpdate("bad")
    poisoned.tags = ("9" * 300,)
    site.log.append(site.publisher, [ArticleChange(ArticleUpdate("a")), ArticleChange(poisoned)])
    site.log.append(site.publisher, [Impression("a", "ann", T, slot=2**40)])  # it decodes, and fits no column
    site.write(ArticleChange(ArticleUpdate("b")), Impression("b", "bob", T))
    assert {article.id for article in Catalogue(site.log.client, site.publisher)} == {"a", "b"}
    assert [row["id"] for row in site.rows("articles")] + [row["user"] for row in site.rows()] == ["a", "b", "bob"]
    aside = Aside(site.log.client, site.publisher)
    assert "cannot be read whole: 2." in next(aside.problems())
    aside.forget(["ann"])
    assert "cannot be read whole: 1." in next(aside.problems())


def test_an_unreadable_document_is_reported_and_the_others_hold(site):
    for id, tag in (("bad", "9" * 300), ("good", "sport")):
        site.write(Document("rule", id, msgspec.json.encode({"action": "block", "tag": tag}).decode()))
    assert list(site.snapshot().documents["rule"]) == ["good"]
    [problem] = Aside(site.log.client, site.publisher).problems()
    assert problem.startswith("The rule bad cannot be read")
