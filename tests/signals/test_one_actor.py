"""Ids that stand for a crowd or a bot, and reads that are marked as one address's."""

from random import Random

import numpy as np
import pyarrow.parquet as pq
import pytest

from scarec.records import ArticleChange, ArticleUpdate, Impression
from scarec.settings import Settings
from scarec.signals.counters import LEFT
from scarec.signals.packing import pack
from scarec.testing import NOON, Site
from scarec.times import DAY, HOUR, MINUTE, SECOND
from scarec.training.recording import Recording
from scarec.training.replay import Replay
from scarec.training.similarity.reads import load_reads
from scarec.training.training_set import TrainingSet
from tests.storage.archive.rows import rows
from tests.storage.site import Site as StoredSite

ARTICLES = [f"a{n}" for n in range(40)]


def site_with(reads):
    site = Site()
    site.publish(*ARTICLES)
    site.fold(reads)
    return site


def after(site, article):
    answer = site.answer(strategy="next", article=article, limit=40)
    return [a.id for a, reason in zip(answer.articles, answer.reasons, strict=True) if reason.startswith("Often")]


@pytest.mark.parametrize("pace", [10, SECOND, MINUTE, 5 * MINUTE])
def test_a_bot_that_goes_round_does_not_outvote_two_readers(pace):
    count = min(400, 5 * HOUR // pace)
    bot = [Impression(ARTICLES[n % 40], "bot", NOON - (count - n) * pace) for n in range(count)]
    site = site_with(bot)
    site.read("a0", "a20", times=2)
    assert after(site, "a0")[0] == "a20"
    assert after(site, "a35") == []


@pytest.mark.parametrize(("pace", "most"), [(SECOND, 9), (20 * SECOND, 31)])
def test_a_crowd_under_one_id_teaches_no_more_than_a_reader_could_and_still_counts(pace, most):
    random = Random(1)
    site = site_with([Impression(random.choice(ARTICLES), "undefined", NOON - n * pace) for n in range(900, 0, -1)])
    assert 0 < sum(len(after(site, article)) for article in ARTICLES) <= most
    assert sum(site.scores(strategy="popular", window="24h", limit=40).values()) > 300


def test_a_keen_reader_teaches_every_step_whatever_their_id():
    visits = [(DAY, 2 * MINUTE, ARTICLES[:30]), (HOUR, 2 * SECOND, ARTICLES[30:38])]  # the second one opens tabs
    site = site_with(
        [Impression(a, "0", NOON - ago + n * pace) for ago, pace, ids in visits for n, a in enumerate(ids)]
    )
    left = site.snapshot.signals.counters.reads[:, LEFT, -1]
    assert np.count_nonzero(left) == 29 + 7


def test_serving_a_rebuild_and_training_learn_the_same(redis_url, publisher, tmp_path):
    random, site = Random(2), StoredSite(Settings(data_dir=tmp_path, redis_url=redis_url), publisher)
    began, reads = NOON - 400 * DAY, []
    for n in range(600):
        user = random.choice(["0", "0", None, f"u{random.randrange(30)}"])
        source = random.choice(["api", "import", "widget", "widget-unlinked", "widget-uncounted"])
        article, previous = random.sample(ARTICLES, 2)
        reads.append(Impression(article, user, began + n * 3 * SECOND, source=source, previous=previous))
    site.store.log.append(publisher, [ArticleChange(ArticleUpdate(id), at=began - HOUR) for id in ARTICLES])
    while reads:
        cut = random.randint(1, 80)
        site.store.log.append(publisher, reads[:cut])
        site.settle()
        del reads[:cut]
    served = pack(site.snapshot().signals.counters)

    site.rebuild()
    assert pack(site.snapshot().signals.counters) == served

    for table in ("articles", "impressions"):
        site.archive.export(publisher, table, tmp_path / "set" / table)
    recording = Recording.of(TrainingSet(tmp_path / "set", NOON))
    replay = Replay(recording)
    replay.advance(len(recording.reads), NOON)
    assert pack(replay.snapshot.signals.counters) == served

    stored = site.rows()
    assert not any(row["counted"] for row in stored if row["source"] == "widget-uncounted")
    moments = recording.moments(0, lambda read_next, for_you: (np.arange(read_next), np.arange(0)))
    targets = [stored[recording.target(moment)] for moment in moments]
    assert {row["source"] for row in targets} == {"api", "import", "widget"}
    assert sum(row["user"] == "0" for row in targets) < 32


def test_marked_reads_teach_no_model_what_is_read_together(tmp_path):
    sources = {"a": "widget", "b": "widget-unlinked", "c": "widget-uncounted"}
    reads = [{"article": article, "user": "ann", "source": source} for article, source in sources.items()]
    (tmp_path / "impressions").mkdir()
    pq.write_table(rows("impressions", *reads), tmp_path / "impressions" / "rows.parquet")
    loaded = load_reads(TrainingSet(tmp_path, NOON), min_reads=1, min_readers=1, max_articles=9, named_readers=9)
    assert loaded.articles == ["a"]
