"""What many visitors at one address can do, whether they are made up or an office."""

import secrets

import pytest

from tests.api.newsdesk import BROWSER, ORIGIN, Browser, ids


@pytest.fixture
def visitors(desk):
    key = desk.public_key()

    def make(count, address=None, consent=True):
        identities = [{"visitor": secrets.token_hex(16)} if consent else {} for _ in range(count)]
        return [
            Browser(desk.service, key, address or f"198.51.100.{n}", f"{BROWSER} {n}", **identity)
            for n, identity in enumerate(identities)
        ]

    return make


@pytest.mark.parametrize("consent", [True, False])
@pytest.mark.parametrize("made_up", [10, 40])
def test_made_up_visitors_do_not_outvote_six_readers(desk, visitors, made_up, consent):
    for readers, then in ((visitors(6, consent=consent), "g"), (visitors(made_up, "203.0.113.7", consent), "h")):
        for reader in readers:
            reader.tell(page="a")
            reader.tell(page=then, referrer=f"{ORIGIN}/a")
    desk.call("POST", "sync")
    assert desk.service.recommend(publisher=desk.publisher, strategy="next", article="a", limit=2) == ["g", "h"]


def test_everybody_in_an_office_keeps_a_history(visitors):
    office = visitors(25, "203.0.113.7")
    for reader in office:
        reader.tell(page="a")
    assert [reader for reader in office if "a" in ids(*reader.lists())] == []


def test_one_address_has_only_so_many_clicks(desk, visitors):
    for reader in visitors(20, "203.0.113.7", consent=False):
        (served,) = reader.lists()
        clicks = [{"type": "click", "article": id, "recommendation": served["id"]} for id in ids(served)]
        assert len(clicks) == 8 and reader.send("events", events=clicks).is_success
    report = desk.report("stats/click-through", lambda report: report["items"][0]["served"] == 20)
    assert (report["items"][0]["clicks"], report["items"][0]["rate"]) == (80, 0.5)
