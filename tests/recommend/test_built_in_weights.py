"""The default list before any fit or click."""

from random import Random

import pytest

from scarec.records import Article, Impression
from scarec.signals.text.analysis import Analyser
from scarec.testing import NOON, Site
from scarec.times import DAY, HOUR, MINUTE

SECTIONS = ["sport", "arts", "money", "weather", "travel", "science"]


@pytest.fixture
def site():
    site = Site()
    for section in SECTIONS:
        site.publish(*(f"{section} {n}" for n in range(30)), category=section)
    return site


def share_of(section, ids):
    return sum(id.startswith(section) for id in ids) / len(ids)


def test_the_first_request_is_scored_and_follows_the_pages_section(site):
    answer = site.answer(article="arts 0")
    assert (answer.strategy, answer.account.model, answer.account.propensities) == ("ranker", 0, [])
    assert share_of("arts", [article.id for article in answer.articles]) == 1
    assert set(answer.reasons) == {"More from arts"}


def test_a_site_whose_readers_change_section_is_not_held_to_it(site):
    random = Random(0)
    for _ in range(600):
        site.read(*(f"{section} {random.randrange(1, 30)}" for section in random.sample(SECTIONS, 2)))
    assert share_of("arts", site.ids(article="arts 0")) == 0


def test_related_text_is_found_among_many_newer_articles():
    site, random = Site(), Random(0)
    texts = {str(n): " ".join(f"w{random.randrange(5000)}x" for _ in range(40)) for n in range(400)}
    texts |= {"page": "harbour ferry strike talks collapse", "sequel": "ferry strike closes the harbour for a week"}
    ages = {"sequel": 3 * HOUR}
    articles = [Article(id, title=text, published_at=NOON - ages.get(id, HOUR)) for id, text in texts.items()]
    site.put(*Analyser().analyse(articles))
    answer = site.answer(article="page")
    assert (answer.articles[0].id, answer.reasons[0]) == ("sequel", "Related to this article")
    site.read("page", user="me", ago=2 * HOUR)
    assert site.ids(user="me")[0] == "sequel"


@pytest.mark.parametrize(("rating", "share"), [(None, 1), (5, 1), (1, 0)])
def test_a_readers_sections_lead_unless_they_rated_them_badly(site, rating, share):
    site.fold([Impression(f"money {n}", "me", NOON - MINUTE * (20 - n), rating=rating) for n in range(5)])
    for section in SECTIONS:
        site.read(f"{section} 29", times=3 if section == "money" else 4)
        site.read(f"{section} 28", times=3 if section == "money" else 4)
    assert share_of("money", site.ids(user="me", limit=2)) == share


@pytest.mark.parametrize(("rating", "leads"), [(5, True), (1, False)])
def test_a_low_rating_does_not_raise_an_article_for_other_readers(site, rating, leads):
    for user in "abcde":
        site.fold([Impression("arts 0", user, NOON - 2000), Impression("money 9", user, NOON - 1000, rating=rating)])
    assert ("money 9" in site.ids(article="arts 0")) == ("money 9" in site.ids(limit=2)) == leads


@pytest.mark.parametrize("page", [None, "sport 0"])
def test_stray_reads_do_not_put_an_old_alarm_on_top_but_a_crowd_does(site, page):
    site.publish("alarm", published_at=NOON - 500 * DAY, category="weather")
    site.read("sport 1", times=2)
    site.read("sport 0", "alarm", times=2)
    assert "alarm" not in site.ids(article=page, limit=3)
    site.read("alarm", times=400)
    assert site.ids(article=page)[0] == "alarm"


def test_stray_reads_do_not_lead_even_if_there_are_no_others():
    site = Site()
    site.publish(*map(str, range(300)))
    site.publish("alarm", published_at=NOON - 500 * DAY)
    site.read("alarm", times=2)
    assert "alarm" not in site.ids()


def test_a_catalogue_that_is_all_old_follows_its_readers():
    site = Site()
    site.publish(*"abcd", published_at=NOON - 500 * DAY)
    site.read("a", "b", times=5)
    site.read("c", times=15)
    assert (site.ids(article="a")[0], site.ids(article="d")[0]) == ("b", "c")


def test_under_a_narrow_filter_every_item_is_scored():
    site = Site()
    site.publish(*map(str, range(5000)))
    site.publish(*(f"local {n}" for n in range(12)), category="local", published_at=NOON - 5 * DAY)
    site.read("local 7", times=3)
    scores = site.scores(category=("local",), limit=12)
    assert len(scores) == 12 and min(scores.values()) > 0 and next(iter(scores)) == "local 7"


@pytest.mark.parametrize(("readers", "leader"), [(2, "earlier"), (2000, "latest")])
def test_a_busy_site_forgets_sooner(readers, leader):
    site = Site()
    site.publish("earlier", "latest", published_at=NOON - DAY)
    for id, times, ago in (("earlier", 4 * readers, 30 * MINUTE), ("latest", readers, MINUTE)):
        site.fold([Impression(id, at=NOON - ago)] * times)
    assert site.ids()[0] == leader
