"""`als`, `context`, `hybrid` and `popular` by cluster, on models fitted to planted traffic."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scarec.records import Article, Impression
from scarec.signals.state import Hours
from scarec.signals.text.analysis import Analyser
from scarec.testing import Site
from scarec.times import HOUR
from scarec.training.trainers.als import AlsTrainer
from scarec.training.trainers.clusters import ClustersTrainer
from scarec.training.trainers.forest import ForestTrainer
from tests.training import planted
from tests.training.planted import CONTEXTS, NOON, SUBJECTS


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = planted.exported(tmp_path_factory.mktemp("planted"), planted.traffic())
    data = replace(data, models={"clusters": ClustersTrainer(k=3).fit(data)})
    return replace(
        data, models=data.models | {"als": AlsTrainer(rank=3).fit(data), "forest": ForestTrainer().fit(data)}
    )


def trained_site(data):
    site = Site(NOON)
    site.put(*Analyser().analyse(list(data.articles().values())))
    for name, model in data.models.items():
        site.snapshot.set_model(name, model)
    site.snapshot.fold(Hours(ClustersTrainer().past_counts(data, data.models["clusters"])), site.catalogue.get)
    return site


@pytest.fixture
def site(data):
    return trained_site(data)


def subjects(ids):
    return set(map(planted.subject_of, ids))


@pytest.mark.parametrize("subject", SUBJECTS)
@pytest.mark.parametrize("strategy", ["als", "context", "hybrid", "popular"])
def test_a_reader_with_no_history_gets_their_clusters_subject(site, strategy, subject):
    answer = site.answer(strategy=strategy, by="cluster", context=CONTEXTS[subject])
    assert (answer.strategy, subjects(article.id for article in answer.articles)) == (strategy, {subject})
    assert min(answer.scores) > 0


@pytest.mark.parametrize("strategy", ["als", "hybrid"])
def test_a_history_outweighs_the_context_with_no_retraining(site, strategy):
    site.read("arts-1", "arts-2", user="new")
    assert subjects(site.ids(strategy=strategy, user="new", context=CONTEXTS["sport"])) == {"arts"}


def test_the_article_being_read_stands_in_for_a_history(site):
    assert subjects(site.ids(strategy="als", article="money-3")) == {"money"}


def test_an_article_is_scored_when_it_arrives_and_again_when_it_changes(site):
    def score(text):
        site.put(*Analyser().analyse([Article("new", title="Report", text=text, published_at=NOON - HOUR)]))
        return site.scores(strategy="context", context=CONTEXTS["arts"], limit=200)["new"]

    assert score("More on theatre today") > 0.7
    assert score("More on football today") < 0.5


def test_articles_keep_their_scores_as_the_live_set_grows(site):
    before = [site.scores(strategy=strategy, context=CONTEXTS["arts"]) for strategy in ("als", "context")]
    site.publish(*map(str, range(1000)))
    assert [site.scores(strategy=strategy, context=CONTEXTS["arts"]) for strategy in ("als", "context")] == before


def test_explicit_als_follows_a_readers_ratings(tmp_path):
    ratings = planted.ratings()
    site = Site(NOON)
    site.publish(*(f"film-{n}" for n in range(80)))
    site.snapshot.set_model("als", AlsTrainer(explicit_rank=2).fit(planted.exported(tmp_path, ratings)))
    own = {read["article"]: read["rating"] for read in ratings.impressions if read["user"] == "reader 5"}
    told, untold = list(own)[:25], list(own)[25:]
    site.fold([Impression(id, "new", NOON - HOUR, rating=own[id]) for id in told])
    scores = site.scores(strategy="als", user="new", limit=80)
    assert [scores[id] for id in untold] == pytest.approx([own[id] for id in untold], abs=0.7)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.sets(st.integers(0, 39), max_size=30), st.sampled_from([(), ("local",)]), st.integers(1, 130))
def test_a_list_is_full_ordered_and_unread(data, read, category, limit):
    site, ids = trained_site(data), [f"sport-{n}" for n in read]
    site.read(*ids, "not in the catalogue", user="me")
    allowed = {a.id for a in site.catalogue.values() if a.id not in ids and a.category in (category or [a.category])}
    for strategy in ("als", "context", "hybrid"):
        answer = site.answer(strategy=strategy, user="me", category=category, limit=limit)
        assert len({article.id for article in answer.articles} & allowed) == min(limit, len(allowed))
        assert answer.scores == sorted(answer.scores, reverse=True)
        assert len(answer.articles) == len(answer.reasons) == min(limit, len(allowed))
