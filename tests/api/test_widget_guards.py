"""What one address may teach, on a clock that the test moves."""

from random import Random
from types import SimpleNamespace

import pytest

from scarec.api import widget_guards
from scarec.api.throttle import RecentCounts
from scarec.api.visitors import address_of
from scarec.api.widget_guards import Guards, Stay, Visit
from scarec.settings.sections import WidgetSettings
from scarec.testing import NOON
from scarec.times import DAY, HOUR, MINUTE

SETTINGS = WidgetSettings()


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=NOON)
    monkeypatch.setattr(widget_guards, "wall_clock", lambda: clock.now)
    return clock


@pytest.fixture
def guards(clock, monkeypatch):
    monkeypatch.setattr("scarec.api.throttle.secrets.randbits", lambda bits: 1)
    monkeypatch.setattr(widget_guards, "_recent", RecentCounts)
    return Guards(SETTINGS)


def visit(user, signed=False):
    return Visit("site", address_of({"REMOTE_ADDR": "203.0.113.7"}, SETTINGS.proxies), "", str(user), signed, {})


def timed_read(guards, visit, article="a"):
    guards.judge_read(visit, [article])
    return guards.judge_stay(visit, [article], 0, None)


def test_a_reading_time_teaches_once_for_each_counted_read(guards):
    assert not guards.judge_stay(visit(0), ["a"], 0, None).teaches
    guards.judge_read(visit(0), ["its address"])  # before its article came
    assert [guards.judge_stay(visit(0), ["a", "its address"], 9, None).teaches for _ in range(2)] == [True, False]
    for user in range(10):
        guards.judge_read(visit(user), ["b"])
    assert not timed_read(guards, visit("one too many"), "b").teaches


def test_an_address_teaches_little_a_day_however_it_spreads_its_reports(guards, clock):
    stays = clicks = credits = 0
    for clock.now in range(NOON, NOON + 10 * DAY, HOUR):
        stays += timed_read(guards, visit(clock.now)).teaches
        clicks += guards.click_teaches(visit(clock.now), "a")
        credits += guards.credit_teaches(visit(clock.now), "a")
    assert 30 <= stays <= 33 and 20 <= clicks <= 22 and 20 <= credits <= 22


def test_an_address_teaches_only_so_many_reading_times_in_all(guards):
    assert sum(timed_read(guards, visit(n), str(n)).teaches for n in range(150)) == 100


def test_signed_users_share_no_allowance(guards):
    for each in (visit(n, signed=True) for n in range(40)):
        assert guards.sighting_teaches(each, "a") and guards.click_teaches(each, "a")
        assert timed_read(guards, each).teaches


@pytest.mark.parametrize("rate", [0.03, 0.3])
def test_an_office_teaches_the_true_rate_of_an_article_that_it_is_shown_often(guards, rate):
    random, sightings, clicks = Random(0), 0, 0
    for article in map(str, range(800)):
        for _ in range(60):
            sightings += guards.sighting_teaches(visit(0), article)
            clicks += random.random() < rate and guards.click_teaches(visit(0), article)
    assert clicks / sightings == pytest.approx(rate, rel=0.1) and sightings <= 30 * 800


def test_a_correction_replaces_its_report_once_across_the_end_of_a_window(guards, clock):
    for article in map(str, range(20)):  # each has its own window
        guards.judge_read(visit(0), [article])
        clock.now += 50 * MINUTE
        assert guards.judge_stay(visit(0), [article], 2, None) == Stay(is_correction=False, teaches=True)
        clock.now += 50 * MINUTE
        assert guards.judge_stay(visit(0), [article], 90, 2) == Stay(is_correction=True, teaches=True)
        clock.now += 50 * MINUTE
        assert guards.judge_stay(visit(0), [article], 80, 2) == Stay(is_correction=False, teaches=False)
        assert guards.judge_stay(visit(0), [article], 85, 80) == Stay(is_correction=True, teaches=False)
