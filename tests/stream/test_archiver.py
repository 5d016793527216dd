import logging
import random
from dataclasses import replace

import pytest

from scarec.records import ArticleChange, ArticleUpdate, Complaint, Document, Engagement, Impression, ServedList
from scarec.storage.archive import rows as conversions
from scarec.storage.archive.embedded import EmbeddedArchive
from scarec.storage.log.followers import Followers
from scarec.storage.redis.lease import ARCHIVING
from scarec.stream.archiver import Archiver, expire
from scarec.times import DAY, HOUR, wall_clock
from tests.servers import eventually, running
from tests.storage.archive.rows import reads, stored
from tests.storage.site import T


def test_every_kind_of_event_is_archived_as_it_was_logged(site):
    change = ArticleChange(ArticleUpdate("a", title="Žluť", category=None, tags=("x",)), "feed", at=T)
    read = Impression("a", "ann", T, {"os": "i=os", "town": "Brno"}, "r1", "list", 2, 4.5, "widget")
    engagement = Engagement("a", "ann", T, "e1", 12.5, 0.5, "list", ("b", "c"))
    served = ServedList("list", T, "ann", "a", "next", "home", "x/b", False, ["b", "c"])
    site.write(change, read, engagement, served, Complaint(T, "slow", "why"), Document("rule", "r", "{}"))

    def restored(convert, table):
        return [event for rows in site.archive.in_order(site.publisher, table, 10) for event in convert(rows)]

    assert restored(conversions.article_changes, "articles") == [change]
    assert restored(conversions.impressions, "impressions") == [read]
    assert restored(conversions.engagements, "engagements") == [engagement]
    assert [(row["variant"], row["articles"]) for row in site.rows("lists")] == [("x/b", ["b", "c"])]
    assert [row["message"] for row in site.rows("errors")] == ["why"]
    assert [row["body"] for row in site.rows("documents")] == ["{}"]
    assert site.store.head(site.publisher).backlog == 0


def test_a_retry_is_not_archived_and_a_reload_is_not_counted(site):
    site.write(Impression("a", "ann", T, id="1"), Impression("a", "ann", T, id="1"), Impression("a", "ann", T, id="2"))
    assert [(row["id"], row["counted"]) for row in site.rows()] == [("1", True), ("2", False)]


def test_a_crash_before_the_mark_doubles_nothing(site, monkeypatch):
    site.store.log.append(site.publisher, [Impression("a")])
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Followers, "mark_archived", lambda *_: exit())
        site.settle()
    site.write(Impression("b"))
    assert [row["article"] for row in site.rows()] == ["a", "b"]


def test_events_wait_in_the_log_while_the_archive_is_down(site, dead_url, caplog):
    site.store.log.append(site.publisher, [Impression("a")])
    with caplog.at_level(logging.WARNING):
        Archiver(replace(site.settings, search_url=dead_url)).step([site.publisher], set())
    assert "wait in the log" in caplog.text and site.store.head(site.publisher).archived == 0
    site.settle()
    assert len(site.rows()) == 1


def test_only_one_archiver_serves_a_publisher_at_a_time(site):
    site.store.log.append(site.publisher, [Impression("a")])
    with site.store.lease(site.publisher, ARCHIVING):
        assert not Archiver(site.settings).step([site.publisher], {site.publisher})
    assert site.rows() == []


def test_long_windows_follow_the_archive_also_for_late_reads(site):
    site.write(*(Impression("a", None, T + n * HOUR, {"os": "ios"}) for n in range(-200, 1)))
    assert site.snapshot().signals.windows.archived_until == T - 2 * HOUR
    assert site.reads("a", DAY) == site.reads("a", DAY, "os=ios") == 25 and site.reads("a", 7 * DAY) == 169
    site.write(Impression("a", None, T - 30 * HOUR), Impression("a", None, T + 5 * HOUR))
    assert site.reads("a", 2 * DAY) == 44 + 2


def test_retention_counts_whole_days_from_arrival(site):
    now = wall_clock()
    for age in (92, 89):
        site.archive.append(site.publisher, "impressions", reads(1, arrived=now - age * DAY))
    expire(site.settings, now)
    assert [row["arrived"] for row in site.rows()] == [now - 89 * DAY]


@pytest.mark.slow
def test_killing_the_archiver_loses_and_doubles_nothing(site):
    variables = {"data_dir": site.settings.data_dir, "redis_url": site.settings.redis_url}
    archive, rng, sent = EmbeddedArchive(site.settings.data_dir / "archive"), random.Random(1), []

    def send():
        batch = [Impression("a", id=f"{len(sent)}-{n}") for n in range(rng.randint(1, 50))]
        site.store.log.append(site.publisher, batch)
        sent.extend(read.id for read in batch)

    with running("archiver", archiver_every="1ms", **variables) as child:
        eventually(lambda: send() or len(stored(archive, site.publisher)) > 500)
        child.process.kill()
    with running("archiver", archiver_every="1h", **variables):
        for _ in range(2):  # the second time, only being asked can have woken it
            send()
            site.store.followers.wait_until_archived([site.publisher], 60)
    assert [row["id"] for row in stored(archive, site.publisher)] == sent
