"""What the default list makes of its own sightings, clicks, reading times and conversions."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from scarec.list_ids import OWN, Origin
from scarec.models.fitted import pack_texts
from scarec.recommend.evidence import Evidence
from scarec.recommend.features import ROWS
from scarec.recommend.weighing import Weighing
from scarec.records import GOALS, ArticleChange, ArticleUpdate, Engagement, Impression, ServedList
from scarec.signals import outcomes
from scarec.signals.counters import ANY
from scarec.storage.archive.parquet import write_parquet
from scarec.storage.archive.rows import to_rows
from scarec.storage.log.entries import Entry
from scarec.times import HOUR
from scarec.training import click_fit
from scarec.training.feedback import shown_lists
from scarec.training.ranking_cases import requests_for
from scarec.training.recording import Recording
from scarec.training.replay import Replay
from scarec.training.trainers.ranker import Ranker
from scarec.training.training_set import TrainingSet
from tests.recommend.portal import IDS, Portal

PULL = 1, 0.4, 0.2, 0.1  # much steeper than is assumed


def appeal(portal, id):
    return outcomes.appeal(portal.snapshot.signals.counters.outcomes, int(portal.slots(id)[0]), 1.0)


def counted(portal, column):
    return portal.snapshot.signals.counters.outcomes[0, column]


@pytest.mark.parametrize("sightings", [True, False])
def test_anonymous_readers_clicks_raise_an_article_that_nobody_finds_by_themselves(sightings):
    portal = Portal()
    for id in "012":
        portal.read(id, times=10)
    portal.run(
        5000, lambda served, place: (0.5 if served.articles[place] == "9" else 0.1) / (1 + place), None, sightings
    )
    assert "9" in portal.usual()[:2]


def test_a_good_place_does_not_pass_for_a_good_article():
    portal = Portal(articles=4)
    portal.read("0", times=5000)
    portal.run(3000, lambda served, place: 0.3 * PULL[place], sightings=True)
    firsts = Counter(event.articles[0] for event in portal.events if isinstance(event, ServedList))
    assert firsts["0"] > 2500
    assert 0.5 < appeal(portal, "0") / np.mean([appeal(portal, id) for id in "123"]) < 2


def test_a_placement_that_is_seldom_clicked_does_not_drag_its_articles_down():
    portal = Portal(articles=0)
    portal.publish(*"abcd", category="top")
    portal.publish(*"wxyz", category="foot")
    for _ in range(30):
        portal.run(100, lambda served, place: 0.3, placement="top", category=("top",))
        portal.run(100, lambda served, place: 0.02, placement="foot", category=("foot",))
    assert 0.6 < np.mean([appeal(portal, id) for id in "abcd"]) / np.mean([appeal(portal, id) for id in "wxyz"]) < 1.7


def test_clicks_do_not_pass_for_popularity_but_are_reads_in_the_most_read_list():
    portal = Portal()
    portal.run(200, lambda served, place: 0.5)
    assert not portal.snapshot.signals.counters.reads[:, ANY].any()
    assert sum(portal.scores(strategy="popular", limit=12).values()) > 300


def test_served_lists_count_only_where_there_are_clicks_and_no_sightings():
    portal = Portal()
    portal.run(100, lambda served, place: 0, sightings=False)
    assert counted(portal, outcomes.EXPECTED) == 0
    portal.run(100, lambda served, place: 0.2)
    expected = counted(portal, outcomes.EXPECTED)
    portal.react([portal.serve()])
    assert counted(portal, outcomes.EXPECTED) == expected > 0


def test_a_stray_sighting_does_not_stop_served_lists_from_standing_in():
    portal = Portal()
    portal.run(100, lambda served, place: 0.2, sightings=False)
    portal.react([portal.sighting(portal.serve())])
    expected = counted(portal, outcomes.EXPECTED)
    portal.react([portal.serve()])
    assert counted(portal, outcomes.EXPECTED) > expected


def test_reading_times_count_before_the_first_read_and_after_it():
    portal = Portal()
    portal.react([Engagement(id, at=portal.now, seconds=300 if id == "7" else 20) for id in "57" * 10])
    assert portal.ids(goal="seconds")[0] == "7"
    portal.read("0")
    assert portal.ids(goal="seconds", exclude=("0",))[0] == "7"


def test_a_blend_with_the_ranker_teaches_it_and_leaves_nothing_to_chance():
    portal = Portal()
    portal.run(200, lambda served, place: 0.2, strategy="ranker:3,recent")
    assert counted(portal, outcomes.CLICKS) > 100
    assert len({tuple(portal.ids(strategy="ranker:3,recent")) for _ in range(30)}) == 1


def test_a_click_under_the_id_of_a_feeds_copy_counts_for_its_page():
    portal = Portal(articles=0)
    portal.publish("page", copies=("copy",))
    portal.fold([Impression("copy", at=portal.now, recommendation=portal.serve().id)])
    assert appeal(portal, "page") > 1


def test_a_click_in_the_portals_own_list_is_a_plain_read():
    portal = Portal()
    portal.fold([Impression("3", at=portal.now, recommendation=IDS.make("default", Origin(OWN)))])
    assert portal.ids()[0] == "3"


def test_a_click_counts_before_its_sighting_and_only_for_an_article_of_the_list():
    portal = Portal()
    served = portal.serve()
    unlisted = next(id for id in map(str, range(12)) if id not in served.articles)
    portal.fold([Impression(id, at=portal.now, recommendation=served.id) for id in (served.articles[1], unlisted)])
    portal.react([Engagement(at=portal.now, recommendation=served.id)])
    first, second, *_ = (appeal(portal, id) for id in served.articles)
    assert first < appeal(portal, unlisted) == 1 < second


@pytest.mark.parametrize("id", ["mine", "a.b.c", "AA.0123456789abcdefAAA.0123456789abcdef", "é" * 40])
def test_an_id_that_is_not_ours_teaches_as_a_plain_read(id):
    portal = Portal()
    portal.fold([Impression("3", at=portal.now, recommendation=id)])
    portal.react([Engagement(at=portal.now, recommendation=id, seen=("3",))])
    assert not counted(portal, outcomes.CLICKS) and not counted(portal, outcomes.EXPECTED)
    assert portal.ids()[0] == "3"


def test_exploration_follows_doubt():
    portal = Portal(articles=6)
    portal.run(3000, lambda served, place: 0.2)
    portal.publish("new", published_at=portal.snapshot.live.get("0").published_at)
    scores = [portal.scores(limit=7) for _ in range(200)]
    first, second = portal.usual(exclude=("new",))[:2]
    ratios = {id: np.log([each[id] / each[first] for each in scores]) for id in (second, "new")}
    spread = {id: np.ptp(np.quantile(each, [0.2, 0.8])) for id, each in ratios.items()}
    assert spread["new"] > 4 * spread[second] > 0


def test_dividing_by_the_propensities_makes_up_for_exploration():
    portal = Portal(articles=6)
    portal.run(60, lambda served, place: 0.1)
    lists = [portal.serve(limit=3) for _ in range(4000)]
    shown, corrected = Counter(), Counter()
    for served in lists:
        shown.update(served.articles)
        corrected.update({id: 1 / chance for id, chance in zip(served.articles, served.propensities, strict=True)})
    doubtful = [id for id, times in shown.items() if 100 < times < 3200]
    assert doubtful and [corrected[id] / len(lists) for id in doubtful] == pytest.approx([1] * len(doubtful), abs=0.25)


def test_each_goal_has_its_own_leader_and_a_bounce_earns_nothing():
    portal = Portal(articles=6)
    chances, times = {"0": 0.8, "1": 0.4}, {"0": 2, "2": 400}
    portal.run(
        1500, lambda served, place: chances.get(served.articles[place], 0.1), lambda id: times.get(id, 30), limit=6
    )
    portal.react([Engagement(id, at=portal.now, conversion="subscribe") for id in "33333333331"])
    assert [portal.usual(goal=goal)[0] for goal in (None, "clicks", "seconds", "conversions")] == ["1", "1", "2", "3"]
    assert portal.usual()[-1] == portal.usual(goal="conversions")[-1] == "0"


def test_a_later_report_of_a_read_replaces_the_earlier_one():
    once, twice = Portal(), Portal()
    once.react([Engagement("1", at=once.now, seconds=90)])
    twice.react([Engagement("1", at=once.now, seconds=2), Engagement("1", at=once.now, seconds=90, earlier_seconds=2)])
    np.testing.assert_allclose(*(portal.snapshot.signals.counters.outcomes for portal in (once, twice)))


def test_the_counts_do_not_depend_on_where_batches_are_cut():
    portal = Portal()
    portal.run(1500, lambda served, place: 0.1, lambda id: 20, sightings=False)
    portal.run(500, lambda served, place: 0.1, lambda id: 20)
    reactions, random, counts = [e for e in portal.events if not isinstance(e, Impression)], portal.random, []
    for cuts in (0, 5, 300):
        other = Portal()
        other.fold([event for event in portal.events if isinstance(event, Impression)])
        bounds = [0, *sorted(random.sample(range(len(reactions)), cuts)), len(reactions)]
        for start, stop in pairwise(bounds):
            other.react(reactions[start:stop])
        counts.append(other.snapshot.signals.counters.outcomes.tobytes())
    assert len(set(counts)) == 1


def logged(portal, folder):
    changes = [
        ArticleChange(ArticleUpdate(a.id, category=a.category, published_at=a.published_at), at=0)
        for a in portal.catalogue.values()
    ]
    kinds = {ArticleChange: changes} | {
        kind: [event for event in portal.events if isinstance(event, kind)]
        for kind in (Impression, Engagement, ServedList)
    }
    entries = [Entry(1, 0, kind, False, events, bytes(len(events)), b"") for kind, events in kinds.items()]
    for table, rows in to_rows(entries):
        (folder / table).mkdir()
        write_parquet(folder / table / "all.parquet", rows.schema, rows.to_batches())
    return TrainingSet(folder, portal.now + HOUR)


def fitted(portal, folder):
    data = logged(portal, folder)
    return data, Ranker(seen_lists=1500).fit(data)


@pytest.mark.slow
@pytest.mark.parametrize(("same", "other", "sightings"), [(0.3, 0.05, True), (0.04, 0.2, True), (0.04, 0.2, False)])
def test_a_fit_learns_whether_readers_want_more_from_the_section(tmp_path, same, other, sightings):
    portal = Portal(articles=0)
    pages = [section + str(n) for section in "abcd" for n in range(3)]
    for id in pages:
        portal.publish(id, category=id[0])

    def chance(served, place):
        return (same if served.articles[place][0] == served.article[0] else other) * (1 - 0.15 * place)

    portal.run(2500, chance, None, sightings, lambda: {"article": portal.random.choice(pages)})
    data, model = fitted(portal, tmp_path)
    portal.snapshot.set_model("ranker", model)
    firsts = [portal.usual(article=page)[0][0] == page[0] for page in pages]
    assert np.mean(firsts) == (same > other)
    assert same > other or model.manifest.metrics["click_gain"] > model.manifest.metrics["serving_click_gain"] + 0.05
    again = Ranker(seen_lists=1500).fit(replace(data, models={"ranker": model}))
    assert again.arrays["level"] == pytest.approx(model.arrays["level"], abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("tires", [True, False])
def test_a_fit_learns_whether_readers_tire_of_what_they_have_seen(tmp_path, tires):
    portal, times = Portal(articles=0), Counter()
    for id in (pages := [section + str(n) for section in "ab" for n in range(4)]):
        portal.publish(id, category=id[0])

    def chance(served, place):
        times[key := (served.user, served.articles[place])] += 1
        return (0.2 / times[key] ** 2 if tires else 0.05) * (1 if served.articles[place][0] == served.article[0] else 3)

    def query():
        return {
            "user": str(portal.now // 200_000) + portal.random.choice("abcd"),
            "article": portal.random.choice(pages),
        }

    portal.run(2500, chance, queries=query)
    weight = fitted(portal, tmp_path)[1].arrays["clicks"][ROWS["seen"]]
    assert weight < -0.5 if tires else weight > -0.3


@pytest.mark.slow
def test_regulars_who_click_less_than_strangers_do_not_pass_for_tired_readers(tmp_path):
    portal, readers = Portal(articles=60), [None] * 10 + list("abcdefghij")
    chances = {None: 0.15} | dict.fromkeys("abcdefghij", 0.02)
    portal.run(3000, lambda served, _: chances[served.user], queries=lambda: {"user": portal.random.choice(readers)})
    recording = Recording.of(data := logged(portal, tmp_path))
    lists = shown_lists(data, 1500)
    cards = click_fit.Cards.of(lists, requests_for(data, Replay(recording), lists, {}), Evidence())
    assert abs(click_fit.fit(cards, 0.1)[0][ROWS["seen"]]) < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_no_fit_lets_clickbait_lead_or_turns_appeal_against_itself(tmp_path, seed):
    portal = Portal(articles=10, seed=seed)
    chances = {"0": 0.4, "1": 0.3}
    portal.run(
        1000,
        lambda served, place: chances.get(served.articles[place], 0.05),
        lambda id: 2 if id == "0" else 40,
        limit=10,
    )
    recording, lists = Recording.of(data := logged(portal, tmp_path)), shown_lists(data, 1000)
    cards = click_fit.Cards.of(lists, requests_for(data, Replay(recording), lists, {}), Evidence())
    weighing = Weighing.built_in()._replace(clicks=click_fit.fit(cards, 0.1)[0])
    names = dict.fromkeys(("context_names", "advisers"), pack_texts([]))
    portal.snapshot.set_model("ranker", data.fitted("ranker", weighing.arrays() | names, {}))
    for goal in GOALS:
        assert (portal.usual(goal=goal)[0], portal.usual(goal=goal)[-1]) == ("1", "0")
