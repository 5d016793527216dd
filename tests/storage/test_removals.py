"""The order of removals, where positions are ahead of the clock or two kinds of work meet."""

from dataclasses import replace

import pytest

from scarec.records import ArticleChange, ArticleUpdate, Impression
from scarec.settings import SettingsError
from scarec.storage.catalogue import Catalogue
from scarec.storage.log.entries import position_at, to_stream_id
from scarec.storage.log.log import LogFull
from scarec.storage.redis import keys
from scarec.storage.removals.journal import Removal
from scarec.storage.removals.removals import Removals
from scarec.storage.snapshots.replicas import Replicas
from scarec.storage.store import Store
from scarec.times import DAY, wall_clock

AHEAD = position_at(wall_clock() + 365 * DAY)
ARTICLE = ArticleChange(ArticleUpdate("x"))


def test_a_publisher_that_is_made_again_is_not_deleted_again(site):
    removals = Removals(site.store, site.publisher)
    site.store.client.hset(keys.HEAD.of(site.publisher), "floor", to_stream_id(AHEAD))
    site.write(ARTICLE)
    removals.delete_publisher()
    removals.drop_keys()
    removals.free_name()
    site.write(ARTICLE)
    assert not removals.reapply() and len(Catalogue(site.store, site.publisher)) == 1


def test_a_new_takedown_outranks_an_old_restore_from_the_journal(site):
    site.write(ARTICLE)
    site.store.journal.record(site.publisher, [Removal("article", "x", AHEAD, 0, undone=True)])
    assert Removals(site.store, site.publisher).reapply()
    site.write(ArticleChange.verdict("x", takedown=True))
    assert not Removals(site.store, site.publisher).reapply() and site.snapshot().live.get("x").withdrawn


def test_a_rebuild_gives_way_to_a_deletion(site, monkeypatch):
    site.write(ARTICLE)
    monkeypatch.setattr(Removals, "take_from", lambda removals, archive: removals.delete_publisher())
    with pytest.raises(SettingsError, match="being deleted"):
        site.rebuild()
    assert site.store.head(site.publisher).deleting


def test_a_lost_takedown_that_redis_cannot_take_stops_that_publishers_lists_alone(site):
    site.write(ARTICLE)
    site.store.journal.record(site.publisher, [Removal("article", "x", AHEAD, 0)])
    replicas = Replicas(site.store)
    site.store.client.config_set("maxmemory", 1)
    try:
        with pytest.raises(LogFull, match="lost removals"):
            replicas.fetch_or_last_known(site.publisher, None)
    finally:
        site.store.client.config_set("maxmemory", 0)
    assert not replicas.away and replicas.fetch(site.publisher)[0].snapshot.hidden == {"x"}


def test_an_erasure_that_was_taken_under_another_secret_is_known_as_such(site):
    site.write(Impression("a", "ann"))
    Store(replace(site.settings, secret="the secret that was lost")).log.erase(site.publisher, ["ann"])
    site.store.log.erase(site.publisher, ["bob"])
    assert list(site.store.tombstones(site.publisher).under_another_secret().values()) == ["ann"]
