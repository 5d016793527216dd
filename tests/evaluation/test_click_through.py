import json
from collections import defaultdict
from copy import copy
from itertools import permutations

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec import structs

from scarec.cli.main import scarec
from scarec.evaluation import click_through as estimator
from scarec.evaluation.click_through import click_through
from scarec.evaluation.contenders import Contender
from scarec.evaluation.report import summarise
from scarec.evaluation.trial import Plan, run_trial
from scarec.recommend.query import Query
from scarec.records import Document, ServedList
from scarec.settings import Settings
from scarec.storage.archive.opening import open_embedded
from scarec.times import HOUR
from tests.evaluation.reacting import START, Site

pytestmark = pytest.mark.slow

SETTINGS = Settings.read({})
NEAR = "ranker:1,recent:1"


@pytest.fixture(scope="module")
def site():
    return Site(3000)


@pytest.fixture(scope="module")
def offers(site, tmp_path_factory):
    contenders = [Contender.parse(name, SETTINGS) for name in ("ranker", NEAR, "popular", "recent")]
    # It is too early for a fit, so `ranker` is the one that served. The lists are a sample, and so have weights.
    plan = Plan(warm_up=HOUR, retrain=0, cases=2000)
    return run_trial(site.training_set(tmp_path_factory.mktemp("site")), contenders, plan).offers[0]


def chances(site, offers, cards):
    """Each card's list, and its true chance of a click."""
    pairings, places = np.array(cards).T
    lists = np.array(offers.list_of)[pairings]
    users = np.array([int(shown.served.user) for shown in offers.lists])[lists]
    return lists, site.chance(users, np.array(offers.article_of, int)[pairings], places)


def truths(site, offers):
    weights = np.array([shown.weight for shown in offers.lists])
    found = {contender.label: chances(site, offers, cards) for contender, cards in offers.offered.items()}
    return {label: weights[lists] @ each / weights.sum() for label, (lists, each) in found.items()}


def undrawn(offers):
    certain = copy(offers)
    certain.lists = [shown._replace(served=structs.replace(shown.served, propensities=[])) for shown in offers.lists]
    return certain


def test_intervals_cover_the_true_click_through_and_strategies_are_ranked_rightly(site, offers):
    found, truth = click_through([offers]), truths(site, offers)
    by_name = {prospect.strategy: prospect for prospect in found.prospects}
    apart = [(one, other) for one, other in permutations(truth, 2) if truth[one] > 1.1 * truth[other]]
    assert len(apart) >= 4 and all(by_name[one].clicks.value > by_name[other].clicks.value for one, other in apart)
    for name, prospect in by_name.items():
        assert prospect.clicks.low < truth[name] < prospect.clicks.high

    ranker, recent = by_name["ranker"], by_name["recent"]
    assert ranker.support > 0.85 and recent.support < 0.3
    assert ranker.clicks.high < 1.3 * ranker.clicks.low and recent.clicks.high > 2 * recent.clicks.low


def test_the_observed_figure_is_that_of_all_lists_seen_though_a_sample_is_replayed(site, offers):
    events = [entry.events[0] for entry in site.entries]
    scored = {e.id for e in events if isinstance(e, ServedList) and e.at >= offers.lists[0].served.at}
    reactions = [event for event in events if getattr(event, "recommendation", None) in scored]
    seen = sum(event.article is None for event in reactions)
    found = click_through([offers])
    assert len(offers.lists) < seen == pytest.approx(found.lists, abs=10)
    assert found.observed.value == pytest.approx((len(reactions) - seen) / seen, rel=0.01)


def test_the_served_lists_correct_a_model_that_knows_nothing(site, offers, monkeypatch):
    def blind(judge, known):
        pairings, features = judge.features.shape
        return estimator._Model(np.ones(pairings), np.full(judge.places, 0.01), np.zeros((features, features)))

    monkeypatch.setattr(estimator._Judge, "_fit", blind)
    [ranker] = (each for each in click_through([offers]).prospects if each.strategy == "ranker")
    assert ranker.clicks.value == pytest.approx(truths(site, offers)["ranker"], rel=0.15)


def test_no_reader_is_judged_by_a_model_that_has_seen_their_clicks(offers):
    user, keener = next(shown.served.user for shown in offers.lists if shown.clicked), copy(offers)
    keener.lists = [s._replace(clicked=s.seen) if s.served.user == user else s for s in offers.lists]
    own = np.array([offers.lists[number].served.user == user for number in offers.list_of])
    before, after = (estimator._Judge(each).chances for each in (offers, keener))
    assert np.array_equal(before[own], after[own]) and not np.allclose(before[~own], after[~own])


def test_the_same_articles_earn_less_with_the_best_in_the_worst_place(site, offers):
    by_list, (lists, true) = defaultdict(list), chances(site, offers, [(pairing, 0) for pairing, _ in offers.logged])
    for number, chance, card in zip(lists, true, offers.logged, strict=True):
        by_list[number].append((chance, card.pairing))
    arranged = undrawn(offers)  # these contenders are made from the served lists, and so always share their articles
    arranged.offered = {
        Contender(label, {}, SETTINGS): [
            (pairing, place) for cards in by_list.values() for place, (_, pairing) in enumerate(sorted(cards)[::step])
        ]
        for label, step in (("best first", -1), ("best last", 1))
    }
    truth, (first, last) = truths(site, arranged), click_through([arranged]).prospects
    assert first.strategy == "best first" and first.clicks.low > last.clicks.high
    assert all(each.clicks.low < truth[each.strategy] < each.clicks.high for each in (first, last))


def test_an_article_that_was_shown_by_a_small_chance_speaks_for_the_times_that_it_was_not(offers):
    drawn, certain = ({p.strategy: p.support for p in click_through([o]).prospects} for o in (offers, undrawn(offers)))
    assert drawn["ranker"] > certain["ranker"] + 0.01


def test_contenders_answer_under_the_placement_rules_and_filters_of_the_time(tmp_path):
    site, change = Site(300), START + 16 * HOUR
    for entry in site.entries:
        if isinstance(served := entry.events[0], ServedList):
            served.placement, served.selection = "side", Query(category=("section 0", "section 1")).selection()
    site.log(Document("placement", "side", '{"category": ["section 1", "section 2"], "strategy": "next"}', 0))
    site.log(Document("placement", "side", None, change))
    recent = Contender.parse("recent", SETTINGS)
    [offers] = run_trial(site.training_set(tmp_path), [recent], Plan()).offers
    sections = defaultdict(set)
    for pairing, _ in offers.offered[recent]:
        at = offers.lists[offers.list_of[pairing]].served.at
        sections[at >= change].add(site.section[int(offers.article_of[pairing])])
    assert sections == {False: {1}, True: {0, 1}}


def test_too_few_clicks_give_no_number(tmp_path):
    data, plan = Site(100).training_set(tmp_path), Plan()
    report = summarise(run_trial(data, [Contender.parse("popular", SETTINGS)], plan), plan)
    assert report.click_through is None and "too few clicks" in report.notes[0] and report.results


def test_the_command_estimates_click_through_from_the_archive(site, tmp_path):
    site.archive(open_embedded(Settings(tmp_path)))
    outputs = ["--json", str(tmp_path / "out.json"), "--html", str(tmp_path / "out.html")]
    arguments = ["evaluate", "--data-dir", str(tmp_path), "--until", "2999-01-01", "--cases", "400", *outputs]
    output = CliRunner().invoke(scarec, [*arguments, "-s", "recent", "-s", "popular?goal=seconds"]).output
    found = json.loads((tmp_path / "out.json").read_text())["click_through"]
    assert {prospect["strategy"] for prospect in found["prospects"]} == {"popular?goal=seconds", "recent"}
    for text in (output, (tmp_path / "out.html").read_text()):
        for interval in (found["observed"], *(prospect["clicks"] for prospect in found["prospects"])):
            assert "{low:.4f} to {high:.4f}".format(**interval) in text
        assert "says too little about the click-through of" in text
