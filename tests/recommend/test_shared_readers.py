import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scarec.models.similarity import shared_reads
from scarec.models.similarity.rows import weighted_sums
from scarec.recommend.query import Query
from scarec.recommend.request import Reader
from scarec.records import Article, Impression
from scarec.signals.history import unpack_history
from scarec.testing import Site
from scarec.training.trainers.similarity import Similarity
from tests.models.similarity import planted
from tests.models.similarity.planted import topic

BOTH = pytest.mark.parametrize("strategy", ["also-read", "similar-readers"])
IDS = [article["id"] for article in planted.articles()]


def serving(fitted, ids=IDS, **environment):
    site = Site(**environment)
    site.publish(*ids)
    site.snapshot.set_model("similarity", fitted)
    return site


def scored(site, **query):
    return [id for id, score in site.scores(**query).items() if score > 0]


@BOTH
def test_a_reader_who_is_new_since_the_fit_gets_their_topic(fitted, strategy):
    site = serving(fitted)
    site.read("newer than the model", *(f"science-{n}" for n in range(8)), user="new")
    answer = site.answer(strategy=strategy, user="new", limit=5)
    assert answer.strategy == strategy and min(answer.scores) > 0
    assert {topic(article.id) for article in answer.articles} == {"science"}
    assert all("eaders" in reason for reason in answer.reasons)


def test_the_article_being_read_has_its_neighbours_in_order(fitted, model):
    neighbours = [model.articles[a] for a in model.shared.near.row(model.number_of["sport-3"])[0]]
    assert scored(serving(fitted), strategy="also-read", article="sport-3", limit=50) == neighbours


def test_the_latest_read_counts_most(fitted):
    site = serving(fitted)
    site.read("sport-3", "culture-3", user="me")
    assert topic(site.ids(strategy="also-read", user="me")[0]) == "culture"
    assert topic(site.ids(strategy="also-read", user="me", article="politics-3")[0]) == "politics"


@BOTH
def test_reads_that_are_no_longer_live_still_count(fitted, strategy):
    site = serving(fitted)
    site.read(*(reads := [f"sport-{n}" for n in range(8)]), user="me")
    before = scored(site, strategy=strategy, user="me")
    site.snapshot.live.retire(np.int32([site.snapshot.live.slot(id) for id in reads]))
    assert scored(site, strategy=strategy, user="me") == before != []


def test_an_article_that_comes_back_to_life_is_scored(fitted):
    site = serving(fitted, ["sport-3"])
    assert scored(site, strategy="also-read", article="sport-3") == []
    site.publish(*(f"filler-{n}" for n in range(400)), *IDS)
    assert {topic(id) for id in scored(site, strategy="also-read", article="sport-3")} == {"sport"}


@BOTH
def test_given_articles_are_ranked_and_unknown_ones_score_nothing(fitted, strategy):
    site = serving(fitted, [*IDS, "unread"])
    site.read(*(f"sport-{n}" for n in range(8)), user="me")
    liked = site.ids(strategy=strategy, user="me")[0]
    reader, articles = Reader(unpack_history(site.histories["me"])), [Article("unread"), Article(liked)]
    answer = site.facade.rank(Query("me", strategy=strategy), reader, site.snapshot, site.now, articles)
    assert [article.id for article in answer.articles] == [liked, "unread"] and answer.scores[1] == 0


@BOTH
def test_ratings_decide_between_articles_that_a_reader_has_seen_alike(tmp_path, strategy):
    site = serving(Similarity().fit(planted.training_set(tmp_path, planted.ratings())))
    rating = {"sport": 5, "science": 5, "politics": 1, "culture": 1}
    site.fold([Impression(f"{t}-{n}", "me", site.now, rating=rating[t]) for n in range(7) for t in rating])
    assert {topic(id) for id in site.ids(strategy=strategy, user="me")} <= {"sport", "science"}
    assert {topic(id) for id in scored(site, strategy=strategy, user="me", limit=100)} == {"sport", "science"}


@BOTH
@pytest.mark.parametrize(("low", "liked"), [("", {"science"}), ("0", {"science", "sport"})])
def test_a_low_rating_is_no_sign_of_liking_where_few_reads_are_rated(fitted, strategy, low, liked):
    site = serving(fitted, SCAREC_LOW_RATING=low)
    rating = {"science": None, "sport": 1}
    site.fold([Impression(f"{t}-{n}", "me", site.now, rating=rating[t]) for n in range(8) for t in rating])
    assert {topic(id) for id in scored(site, strategy=strategy, user="me", limit=15)} == liked


@settings(derandomize=True, deadline=None, max_examples=25)
@given(reads=st.lists(st.sampled_from(IDS[:40]), min_size=1, max_size=40), limit=st.integers(1, 120))
def test_a_list_is_full_ordered_and_free_of_reads_and_takedowns(fitted, reads, limit):
    site = serving(fitted)
    site.put(*(Article(id, withdrawn=True) for id in IDS[::3]))
    site.read(*reads, user="me")
    allowed = set(IDS) - set(reads) - set(IDS[::3])
    for strategy in ("also-read", "similar-readers", "also-read:2,similar-readers"):
        answer = site.answer(strategy=strategy, user="me", limit=limit)
        ids = {article.id for article in answer.articles}
        assert ids <= allowed and len(ids) == len(answer.reasons) == min(limit, len(allowed))
        assert answer.scores == sorted(answer.scores, reverse=True)


@BOTH
def test_no_request_compiles_a_kernel_after_the_warm_up(fitted, strategy):
    site = serving(fitted)
    site.facade.registry.get(strategy).warm_up()
    site.read(*IDS[:8], user="me")
    for query in ({}, {"user": "me"}, {"article": IDS[0]}, {"user": "me", "article": IDS[9]}):
        site.ids(strategy=strategy, **query)
    assert len(weighted_sums.signatures) == len(shared_reads.distinct.signatures) == 1
