import random

import numpy as np
import pytest

from scarec.models.fitted import FittedModel, Manifest
from scarec.records import ArticleChange, ArticleUpdate, Document, Engagement, Impression
from scarec.settings import SettingsError
from scarec.signals.packing import pack
from scarec.storage.archive.embedded import EmbeddedArchive
from scarec.storage.archive.missing_data import MissingData
from scarec.storage.archive.rebuild import Rebuild
from scarec.storage.archive.tables import SCHEMAS
from scarec.storage.catalogue import Catalogue
from scarec.storage.log.log import LogFull
from scarec.storage.models import ModelStore
from scarec.storage.readers.histories import history_keys
from scarec.storage.redis import keys
from scarec.times import DAY, HOUR, MINUTE, wall_clock
from tests.storage.archive.rows import rows
from tests.storage.site import T

READERS = [f"u{n}" for n in range(8)]


def fill(site):
    rng, events = random.Random(0), [Document("note", "kept", "1"), Document("note", "gone", "1")]
    for n in range(150):
        at, article = T + n * 10 * MINUTE, f"a{rng.randint(max(0, n // 5 - 6), n // 5)}"
        if n % 5 == 0:
            events.append(ArticleChange(ArticleUpdate(f"a{n // 5}", title=f"Story {n}", category=f"c{n % 3}")))
        events.append(Impression(article, rng.choice([*READERS, None]), at, {"os": rng.choice("xy")}, f"read-{n}"))
    events += [
        Engagement(user="u1", id="seen", seen=("a1", "a2")),
        ArticleChange(ArticleUpdate("a29"), takedown=True),
        ArticleChange(ArticleUpdate("a28"), takedown=True),
        ArticleChange(ArticleUpdate("a28", title="Corrected")),
        ArticleChange.verdict("a28", takedown=False),
        Document("note", "kept", "2"),
        Document("note", "gone", None),
    ]
    site.write(*events)


def state(site):
    client, head, snapshot = site.store.client, site.store.head(site.publisher), site.snapshot()
    return {
        "catalogue": {article.id: article for article in Catalogue(site.store, site.publisher)},
        "documents": snapshot.documents,
        "hidden": snapshot.hidden,
        "histories": client.mget(history_keys(site.publisher, READERS)),
        "retry ids": set(client.zrange(keys.IDS.of(site.publisher), 0, -1)),
        "head": (head.clock, head.impressions, head.backlog),
        "counters": pack(snapshot.signals.counters),
        "windows": [site.reads(f"a{n}", DAY, "os=x") for n in range(0, 30, 6)],
        "seam": snapshot.signals.windows.archived_until,
        "archive": {table: site.rows(table) for table in SCHEMAS},
    }


def test_an_empty_redis_becomes_what_it_was(site):
    fill(site)
    before = state(site)
    site.lose_redis()
    site.rebuild()
    assert state(site) == before
    assert before["catalogue"]["a29"].withdrawn and any(before["windows"]) and len(before["retry ids"]) == 151


def test_an_interrupted_rebuild_refuses_writes_hides_takedowns_and_can_be_run_again(site):
    fill(site)
    before, steps = state(site), iter(range(20))
    with pytest.raises(StopIteration):
        site.rebuild(lambda events: next(steps))
    assert "a29" in site.snapshot().hidden
    with pytest.raises(LogFull, match="run it again"):
        site.store.log.append(site.publisher, [Impression("a1")])
    site.rebuild()
    assert state(site) == before


def test_writes_since_the_loss_are_kept_and_come_last(site):
    site.write(ArticleChange(ArticleUpdate("a", title="Old", author="Kept")), Impression("a", "ann", T))
    site.lose_redis()
    site.store.log.append(site.publisher, [ArticleChange(ArticleUpdate("a", title="New"))])
    site.store.log.append(site.publisher, [Impression("b", "ann", T + HOUR)])
    site.rebuild()
    (article,) = Catalogue(site.store, site.publisher)
    assert (article.title, article.author) == ("New", "Kept")
    assert site.history("ann")["at"].tolist() == [T, T + HOUR] and len(site.rows()) == 2


def test_old_readers_and_retry_ids_keep_their_age(site):
    for user, age in (("idle", 40), ("active", 40), ("active", 2)):
        read = {"article": "a", "user": user, "id": "same", "context": [], "source": "api", "at": T - age * DAY}
        first = int(user == "active")
        site.archive.append(
            site.publisher, "impressions", rows("impressions", read, first=first, arrived=wall_clock() - age * DAY)
        )
    site.rebuild(lambda events: site.sweep())
    site.sweep()
    assert (len(site.history("idle")), len(site.history("active"))) == (0, 2)
    assert site.store.log.append(site.publisher, [Impression("a", id="same")]).repeats == 0


def test_the_model_that_was_rolled_back_to_serves_again(site):
    store = ModelStore(site.store, site.publisher)
    for number in (1, 2):
        store.publish(FittedModel(Manifest("toy"), {"weights": np.array([number])}))
    store.roll_back("toy")
    site.settle()
    site.lose_redis()
    site.rebuild()
    assert store.load("toy").arrays["weights"].tolist() == [1] and len(store.versions("toy")) == 2


def test_an_archive_that_lacks_the_catalogue_is_refused(site, tmp_path):
    site.write(ArticleChange(ArticleUpdate("a")))
    Rebuild(site.store, site.archive, site.publisher).check()
    with pytest.raises(SettingsError, match="right archive"):
        Rebuild(site.store, EmbeddedArchive(tmp_path / "other"), site.publisher).check()


@pytest.mark.parametrize("event", [Document("rule", "a", "1"), Impression("a", "ann", T)])
def test_a_lost_redis_is_reported_through_new_writes_until_it_has_been_rebuilt(site, event):
    losses = MissingData(site.store)

    def problems():
        losses.survey(site.archive)
        return " ".join(problem for problem in losses.problems([site.publisher]) if site.publisher in problem)

    site.write(event)
    assert problems() == ""
    site.lose_redis()
    site.write(event)
    assert "Redis has lost" in problems()
    meanwhile = []
    site.rebuild(lambda events: meanwhile.append(problems()))
    assert all("is being rebuilt" in problem and "has lost" not in problem for problem in meanwhile)
    assert len(meanwhile) == isinstance(event, Impression)
    assert problems() == ""
