"""Erasing, merging and exporting readers, short of the job."""

from dataclasses import replace
from itertools import groupby
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scarec.privacy import erasure
from scarec.privacy import export as reader_export
from scarec.records import Engagement, Impression, ServedList
from scarec.signals.history import REMEMBERED_READS, article_key
from scarec.storage.log.entries import Merge
from scarec.storage.log.log import MERGES_AT_ONCE, LogFull
from scarec.storage.removals.removals import Removals
from scarec.storage.store import Store
from scarec.times import wall_clock
from tests.storage.site import T


def served(user):
    return ServedList(uuid4().hex, wall_clock(), user, None, "next", None, None, False, ["a"])


def articles(site, user):
    export = site.export(user)
    assert [read.article for read in export.history] == [read.article for read in export.impressions]
    return "".join(read.article for read in export.impressions)


def test_an_export_holds_what_was_sent(site):
    read = Impression("a", "ann", T, {"os": "ios"}, "r1", "list", 2, 4.1)
    site.write(read, Impression("b", "bob"), Engagement("a", "ann", T, scroll=0.1, seen=("c",)), served("ann"))
    export = site.export("ann")
    assert export.history == [reader_export.RememberedRead("a", "2017-10-01T02:00:00Z", 4.1, True)]
    assert [(r.article, r.context, r.slot, r.rating) for r in export.impressions] == [("a", {"os": "ios"}, 2, 4.1)]
    assert (export.seen, export.engagements[0].scroll, export.lists[0].articles) == (["c"], 0.1, ["a"])
    assert site.export("Ann").is_empty


def test_a_publisher_that_is_being_deleted_needs_no_erasure(site):
    site.write(Impression("a", "ann"))
    site.store.log.erase(site.publisher, ["ann"])
    assert erasure.wanted(site.store, site.publisher)
    Removals(site.store, site.publisher).delete_publisher()
    assert not erasure.wanted(site.store, site.publisher)


def test_a_long_export_is_taken_in_parts(site, monkeypatch):
    monkeypatch.setattr(reader_export, "MAX_ROWS", 2)
    site.write(*(Impression("a", "ann", T + n) for n in range(3)))
    with pytest.raises(reader_export.TooManyRows):
        site.export("ann")
    assert len(site.export("ann", until=T + 2).impressions) == 2


def test_an_erased_reader_is_hidden_before_any_job_has_run(site):
    site.write(Impression("a", "ann"), Engagement(user="ann", seen=("a",)), Impression("a", "old"), Merge("old", "ann"))
    site.store.log.erase(site.publisher, ["ann"])
    site.settle()
    assert site.export("ann").is_empty and not site.export("old").impressions
    assert [row["hash"] for row in site.rows("erasures")] == [site.store.tombstones(site.publisher).hash("ann")]


def test_the_hash_depends_on_the_secret_and_the_publisher(site):
    other = Store(replace(site.settings, secret="another secret key"))
    assert len({store.tombstones(name).hash("ann") for store in (site.store, other) for name in "pq"}) == 4


def test_late_events_cannot_bring_a_reader_back_but_a_new_read_starts_afresh(site):
    worker = Store(site.settings)  # it has not heard of the erasure
    worker.log.append(site.publisher, [Impression("a", "ann")])
    buffered = [served("ann"), served("bob")]
    site.store.log.erase(site.publisher, ["ann"])
    assert worker.log.append(site.publisher, buffered).repeats == 1
    assert worker.log.append(site.publisher, [Impression("b", "ann", T), Impression("b", "bob", T)]).repeats == 1
    site.write(Engagement("a", "ann", seconds=3), served("ann"), Merge("ann", "bob"))
    assert site.export("ann").is_empty and [row["user"] for row in site.rows("lists")] == ["bob"]
    assert site.rows("engagements") == site.rows("merges") == [] and articles(site, "bob") == "b"
    site.write(Impression("c", "ann"), Impression("d", "ann", wall_clock() + 1))
    assert articles(site, "ann") == "cd"


def test_a_full_log_still_takes_an_erasure(site):
    store = Store(replace(site.settings, max_log_bytes=10))
    store.log.append(site.publisher, [Impression("a", "ann")])
    with pytest.raises(LogFull):
        store.log.append(site.publisher, [Impression("a", "bob")])
    store.log.erase(site.publisher, ["ann"])
    assert len(site.history("ann")) == 0


def test_a_rebuild_does_not_bring_back_a_reader_whose_job_was_lost(site):
    site.write(Impression("a", "ann"), Impression("b", "old"), Merge("old", "ann"), Impression("c", "bob"))
    site.store.log.erase(site.publisher, ["ann"])
    site.write(Impression("d", "ann"))
    site.lose_redis()
    site.rebuild()
    assert [articles(site, user) for user in ("ann", "old", "bob")] == ["d", "", "c"]
    assert "ann" in site.store.tombstones(site.publisher).pending().values()
    assert site.store.log.append(site.publisher, [Impression("a", "ann", T)]).repeats == 1


def test_a_merge_interleaves_by_time_and_keeps_the_latest_reads(site):
    for user, first in (("visitor", 0), ("ann", 1)):
        site.store.log.append(site.publisher, [Impression(str(n), user, T + n) for n in range(first, 1200, 2)])
    site.write(Engagement(user="visitor", seen=("x",)), Engagement(user="ann", seen=("y",)), Merge("visitor", "ann"))
    assert site.history("ann")["article"].tolist() == [
        article_key(str(n)) for n in range(1200 - REMEMBERED_READS, 1200)
    ]
    assert site.export("ann").seen == ["y", "x"] and len(site.history("visitor")) == 0


def test_logins_that_share_a_computer_get_only_their_own_reads(site):
    reads = [Impression(article, "visitor", T + n) for n, article in enumerate("abc")]
    site.write(reads[0], Merge("visitor", "ann"), reads[1], Merge("visitor", "bob"), reads[2])
    assert [articles(site, user) for user in ("ann", "bob", "visitor")] == ["a", "b", "c"]
    assert [merge.into for merge in site.export("ann").merges] == ["ann"]


@pytest.mark.parametrize(("erased", "left"), [("ann", ["", "b", "c"]), ("bob", ["a", "", "c"]), ("visitor", [""] * 3)])
def test_an_erasure_on_a_shared_computer_takes_that_readers_reads_and_no_others(site, erased, left):
    a, b, c = (Impression(article, "visitor", T + n) for n, article in enumerate("abc"))
    site.write(a, Engagement(user="visitor", seen=("x",)), Merge("visitor", "ann"), b, Merge("visitor", "bob"), c)
    site.erase(erased)
    assert [articles(site, user) for user in ("ann", "bob", "visitor")] == left
    assert "".join(row["article"] for row in site.rows()) == "".join(left)
    assert site.export("ann").seen == ["x"] * (erased == "bob")
    assert not any(erased in (row["user"], row["into"]) for row in site.rows("merges"))


def test_late_reads_of_a_visitor_who_became_an_erased_reader_are_dropped(site):
    site.write(Impression("a", "visitor", T), Merge("visitor", "ann"))
    site.erase("ann")
    assert site.store.log.append(site.publisher, [Impression("a", "visitor", T)]).repeats == 1
    assert site.store.log.append(site.publisher, [Impression("a", "visitor", T + 1)]).repeats == 0


def test_many_merges_in_a_call_are_logged_in_short_steps(site):
    site.store.log.append(site.publisher, [Impression(str(n), f"v{n}", T + n) for n in range(95)])
    site.store.log.append(site.publisher, [Merge(f"v{n}", "ann") for n in reversed(range(95))])
    assert max(len(entry.events) for entry in site.store.log.read(site.publisher, 0)[1:]) == MERGES_AT_ONCE
    assert site.history("ann")["at"].tolist() == [T + n for n in range(95)]


STEP = st.tuples(st.sampled_from("uvw"), st.sampled_from([None, None, "u", "v", "w"]))


@settings(derandomize=True, max_examples=15, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEP, min_size=6, max_size=16), st.sampled_from(["u", None]), st.booleans())
def test_redis_the_archive_and_a_rebuild_agree_on_any_merges_and_erasure(site, steps, erased, in_batches):
    site.publisher = f"p{wall_clock()}"
    held, theirs, events = dict.fromkeys("uvw", ""), set(), []
    for n, (user, into) in enumerate(steps):
        if into in (None, user):
            events.append(Impression(article := chr(ord("a") + n), user, T + n))
            held[user] += article
        else:
            events.append(Merge(user, into))
            held[into], held[user] = "".join(sorted(held[into] + held[user])), ""
        theirs.update(held.get(erased, ""))
    for _, batch in groupby(events, type if in_batches else id):
        site.store.log.append(site.publisher, list(batch))
    site.erase(erased or "somebody else")
    expected = {user: "".join(article for article in reads if article not in theirs) for user, reads in held.items()}
    assert {user: articles(site, user) for user in "uvw"} == expected
    assert sorted(row["article"] for row in site.rows()) == sorted("".join(expected.values()))
    site.rebuild()
    assert {user: articles(site, user) for user in "uvw"} == expected
