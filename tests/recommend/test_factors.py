"""What the console is told of the ranker, on sites whose readers' habits are known."""

from itertools import compress
from math import prod
from random import Random

import numpy as np
import pytest

from scarec.list_ids import ListIds, Origin
from scarec.models.fitted import FittedModel, Manifest, pack_texts
from scarec.models.network import Network
from scarec.recommend.evidence import Evidence
from scarec.recommend.features import ROWS
from scarec.recommend.placing import passed_over, placings
from scarec.recommend.query import Query
from scarec.recommend.request import Reader
from scarec.recommend.survey import Survey
from scarec.recommend.weighing import Weighing, as_weights
from scarec.records import Engagement, ServedList
from scarec.signals.features import SITUATION
from scarec.signals.history import article_keys
from scarec.testing import NOON, Site
from scarec.times import HOUR
from scarec.training import click_fit
from tests.recommend.newsroom.test_rules import IDS, Newspaper
from tests.signals.text.texts import TextSite

SECTIONS = "sport", "arts", "world"


def serve(site, weighing):
    names = {"context_names": pack_texts([]), "advisers": pack_texts([])}
    site.snapshot.set_model("ranker", FittedModel(Manifest("ranker", version=1), weighing.arrays() | names))


def preview(site, seen="", **query):
    reader, watched = Reader(seen=np.frombuffer(article_keys(list(seen)).tobytes(), np.int64)), []
    answer = site.facade.recommend(Query(**query), reader, site.snapshot, site.now, watch=watched.append)
    why = placings(answer, *watched)
    return dict(zip((article.id for article in answer.articles), why, strict=True)), passed_over(*watched)


def factor(placing, theme):
    return next(each for each in placing.factors if each.theme == theme)


def surveyed(site):
    survey = Survey(site.facade)
    for visit in survey.visits([], site.snapshot, site.now):
        survey.add(visit, site.snapshot, site.now)
    return survey.findings(site.snapshot, site.now)


def taught(chance, sightings=True):
    """A site whose lists are clicked with `chance(page, article)`, and whose weights are then fitted to that."""
    site, random, list_ids, cards = Site(), Random(0), ListIds(b"secret"), []
    for n in range(18):  # every six have the same ages and reads, so that neither can stand in for appeal
        site.publish(str(n), category=SECTIONS[n % 3], published_at=NOON - (1 + 20 * (n % 2)) * HOUR)
        site.read(str(n), times=1 + 4 * (n % 6))
    for _ in range(600):
        page = random.randrange(18)
        answer = site.answer(article=str(page), limit=12, exclude=tuple(map(str, random.sample(range(18), 6))))
        id, shown = list_ids.make("p", Origin("ranker"), answer.account.forecast), [a.id for a in answer.articles]
        clicks = [random.random() < chance(page, int(article)) for article in shown]
        features, _ = Evidence().describe(site.request(article=str(page)), site.slots(*shown))
        cards += zip(features.T, clicks, [1.0] * len(shown), [0] * len(shown), strict=True)
        served = ServedList(id, NOON, None, str(page), "ranker", None, None, False, shown)
        events = [served, Engagement(at=NOON, recommendation=id, seen=tuple(shown))][: 1 + sightings]
        site.react(events + [Engagement(article, at=NOON, recommendation=id) for article in compress(shown, clicks)])
    features, clicks, weights, places = map(np.array, zip(*cards, strict=True))
    learnt, _ = click_fit.fit(click_fit.Cards(features, clicks.astype(float), weights, places), 0.1)
    serve(site, Weighing.built_in()._replace(clicks=learnt))
    return site


@pytest.mark.parametrize(("same", "other", "favours"), [(0.3, 0.03, "high"), (0.03, 0.3, "low")])
def test_a_site_where_only_sections_matter_is_described_so(same, other, favours):
    site = taught(lambda page, article: same if page % 3 == article % 3 else other)
    found = surveyed(site)
    first, second = found.themes[:2]
    assert (first.theme, first.favours, first.built_in.favours) == ("section", favours, "high")
    assert first.factor > 2 and second.factor < 1.3
    assert (found.version, found.fitted_to, found.served_as_seen) == (1, ["clicks"], False)
    assert found.click_share > 0.9 and found.clicks > 500

    for id, placing in preview(site, article="0", limit=17)[0].items():
        strongest, is_same = placing.factors[0], int(id) % 3 == 0
        assert (strongest.theme, strongest.level) == ("section", "high" if is_same else "usual")
        assert (strongest.factor > 1) == (is_same == (favours == "high"))


def test_a_site_where_only_appeal_matters_is_described_so():
    found = surveyed(taught(lambda page, article: 0.3 if article < 6 else 0.03, sightings=False))
    first, second = found.themes[:2]
    assert (first.theme, first.favours, found.served_as_seen) == ("appeal", "high", True)
    # Appeal is counted against the forecast, so it makes up for the built-in weights, and a fit keeps those.
    assert first.factor > 2 * second.factor


@pytest.mark.parametrize("seed", range(5))
def test_factors_multiply_to_the_scores_that_are_served_whatever_the_network(seed):
    site, random = Newspaper(), np.random.default_rng(seed)
    site.react([Engagement(id, at=NOON, seconds=float(random.integers(1, 99))) for id in IDS * 2])
    serve(site, Weighing.built_in()._replace(reads=Network.untrained(len(ROWS), len(SITUATION), random)))
    query = {"article": "c", "goal": "seconds", "limit": 30}
    scores, why = site.scores(**query), preview(site, **query)[0]
    products = [prod(each.factor for each in why[id].factors) for id in scores]
    average = np.exp(np.log(list(scores.values())).mean())
    np.testing.assert_allclose(products, np.array(list(scores.values())) / average, rtol=2e-3)
    assert surveyed(site).fitted_to == ["reads"]


def test_a_level_states_the_fact_also_where_the_site_has_learnt_to_avoid_it():
    site = TextSite()
    titles = "Flood closes the river bridge", "River flood reaches the old mill", "Choir wins", "Tax falls", "Cup final"
    for id, title in zip("abcde", titles, strict=True):
        site.publish(id, title=title)
    assert factor(preview(site, article="a")[0]["b"], "text").factor > 1
    built_in = Weighing.built_in()
    serve(site, built_in._replace(reads=built_in.reads._replace(direct=as_weights({"text": -1}))))
    why = preview(site, article="a")[0]
    related, unrelated = factor(why["b"], "text"), factor(why["c"], "text")
    assert (related.level, unrelated.level) == ("high", "low") and related.factor < 1 < unrelated.factor


def test_the_goal_is_named_by_what_the_list_really_goes_by():
    site = Newspaper()
    site.react([Engagement(id, at=NOON, seconds=seconds) for id, seconds in (("a", 1), ("b", 60))])
    assert factor(preview(site, goal="conversions")[0]["a"], "staying").level == "low"
    site.react([Engagement("a", at=NOON, conversion="buy")])
    assert factor(preview(site, goal="conversions")[0]["a"], "conversions").level == "high"


def test_whatever_else_had_a_say_in_a_place_is_named():
    site = Newspaper()
    plain, passed = preview(site, limit=8)
    assert passed == 0 and not any(placing.moves for placing in plain.values())
    varied = preview(site, limit=20, diversity=0.8)[0]
    for place, (id, placing) in enumerate(varied.items()):
        by_score = site.ids(limit=20).index(id)
        assert placing.moves == ["diversity_up"] * (place < by_score) + ["diversity_down"] * (place > by_score)
    assert list(varied) != site.ids(limit=20)

    site.rule("pin", article="t", slot=2)
    site.rule("boost", article="k", factor=5)
    why, passed = preview(site, seen="aaa", limit=8)
    assert {id: placing.moves for id, placing in why.items() if placing.moves} == {"a": ["fatigue"], "k": ["boost"]}
    assert (why["t"].pinned, why["t"].factors, why["k"].boost, passed) == (True, [], 5, 0)
    site.rule("cap", category="sport", most=2)
    assert preview(site, limit=8)[1] == 3

    site.publish("unread")
    assert preview(site, strategy="popular", limit=30)[0]["unread"].moves == ["filler"]


def test_contexts_are_sampled_though_histories_hold_none():
    site = Site()
    site.publish(*"abcdef")
    for articles, device in (("abc", "phone"), ("def", "desktop")):
        for id in articles:
            site.read(id, times=30, device=device)
    [context] = [theme for theme in surveyed(site).themes if theme.theme == "context"]
    assert context.favours == "high" and context.factor > 1.2


@pytest.mark.parametrize("articles", ["", "a", "ab"])
def test_a_site_with_nothing_to_order_has_no_themes(articles):
    site = Site()
    site.publish(*articles)
    found = surveyed(site)
    assert (found.version, found.lists, found.themes, found.click_share) == (None, 0, [], 0)
