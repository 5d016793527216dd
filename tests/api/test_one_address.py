"""What many visitors at one address can do, whether they are made up or an office."""

import secrets

import pytest

from scarec.api.widget_inputs import Page
from scarec.records import Engagement, Impression
from scarec.signals.reactions import CLICKED, CONVERTED, SEEN, STAYED, Reactions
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


def test_statistics_count_all_of_an_office_and_the_ranking_learns_from_a_few(desk):
    key, events = desk.public_key(), []
    for _ in range(9):
        reader = Browser(desk.service, key, visitor=(visitor := secrets.token_hex(16)))
        id = reader.lists()[0]["id"]
        reader.tell("engagement", page="b", seconds=0)  # of a page that they have not read
        reader.tell("seen", recommendation=id, articles=["a", "b"])
        reader.tell("click", recommendation=id, article="a")
        reader.tell("engagement", page="a", seconds=30)
        reader.tell("conversion", page="a", conversion="buy")
        export = desk.service.export(Page(visitor=visitor).visitor_id, desk.publisher)
        for kind, table in ((Impression, "impressions"), (Engagement, "engagements")):
            given = [name for name in kind.__struct_fields__ if name != "at"]
            events += [kind(at=1, **{name: row[name] for name in given if name in row}) for row in export[table]]
    learnt = Reactions.of(events).reactions
    cards = {kind: sum(stop - start for start, stop in learnt["keys"][learnt["kind"] == kind]) for kind in range(5)}
    # Each count's window has its own end, and one may fall within this test.
    assert cards[CLICKED] in (2, 3, 4) and cards[SEEN] == 9 + cards[CLICKED]
    assert 3 <= cards[STAYED] <= 6 and set(learnt["seconds"][learnt["kind"] == STAYED]) == {30}
    assert 2 <= cards[CONVERTED] <= 4
    [row] = desk.report("stats/click-through", lambda r: r["items"] and r["items"][0]["conversions"] == 9)["items"]
    assert (row["seen"], row["clicks"], row["seconds"]) == (9, 9, 270)
