import json
import secrets
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scarec.importers.orp.messages import TYPES
from tests.importers import orp_messages
from tests.importers.orp_messages import NOON, damaged
from tests.servers import eventually


class Platform:
    """Has a URL and nothing else."""

    def __init__(self, service, home):
        self.service, self.home, self.publisher = service, home, secrets.randbelow(10**12) + 1
        self.http = httpx.Client(base_url=service.url, timeout=60)
        self.url = self.url_for("orp", home)
        for name in ("event", "click", "request", "item"):
            setattr(self, name, partial(getattr(orp_messages, name), publisher=self.publisher))

    def url_for(self, kind, publisher, **fields):
        key = self.service.http.post("/v1/keys", json={"kind": kind, "publisher": publisher} | fields).json()["key"]
        return f"/orp/{key}"

    def post(self, type, body, url=None, **query):
        return self.http.post(url or self.url, data={"type": type, "body": json.dumps(body)}, params=query)

    def tell(self, type, *bodies):
        for body in bodies:
            response = self.post(type, body)
            assert (response.status_code, response.content) == (200, b"")
        self.service.sync()

    def ask(self, body, **query):
        recs = self.post("recommendation_request", body, **query).raise_for_status().json()["recs"]
        assert len(recs["floats"]["2"]) == len(recs["ints"]["3"])
        return recs["ints"]["3"]


@pytest.fixture
def platform(events_service, publisher):
    platform = Platform(events_service, publisher)
    with platform.http:
        yield platform


def test_articles_known_from_events_alone_are_recommended_within_their_publisher(platform):
    reads = [platform.event(item, user) for user, item in enumerate([11, 12, 12, 12, 13, 13, 0], 1)]
    platform.tell("event_notification", *reads, orp_messages.event(99, publisher=platform.publisher + 1))
    assert platform.ask(platform.request(item=0, user=0), strategy="popular") == [12, 13, 11]
    assert platform.ask(platform.request(item=12, user=1)) == [13]
    assert len(platform.ask(platform.request(limit=1, item=0, user=0))) == 1


def test_click_counts_for_the_clicked_article_and_its_context_for_the_other(platform, events_service):
    platform.tell("event_notification", platform.click(12, item=11, user=2**56 + 1, lists={"11": [3]}))
    assert platform.ask(platform.request(item=0, user=2**56 + 1)) == [11]
    assert platform.ask(platform.request(item=0, user=2**56), strategy="popular") == [12, 11]
    assert events_service.recommend(publisher=platform.publisher, category="3") == ["11"]


def test_flag_withdraws_an_item_at_once_and_events_do_not_bring_it_back(platform):
    anyone = platform.request(item=0, user=0)
    platform.tell("item_update", platform.item("11"), platform.item("12"))
    platform.post("item_update", platform.item("11", flag=8))
    assert platform.ask(anyone) == [12]
    platform.tell("event_notification", platform.event(11, lists={"11": [3]}))
    assert platform.ask(anyone) == [12]
    platform.tell("item_update", platform.item("11", flag=0))
    assert sorted(platform.ask(anyone)) == [11, 12]


def test_ids_that_are_not_item_numbers_give_way_to_those_that_are(platform, events_service):
    others = ["0", "007", "slug"]
    platform.tell("item_update", platform.item("12"))
    events_service.post("articles", [{"id": id} for id in others], platform.publisher)
    events_service.post("impressions", [{"article": id, "at": NOON} for id in others], platform.publisher)
    events_service.sync()
    assert platform.ask(platform.request(limit=1, user=77), strategy="popular") == [12]
    lists = eventually(lambda: (events_service.export("77", str(platform.publisher)) or {}).get("lists"))
    assert [(served["articles"], served["selection"]) for served in lists] == [(["12"], None)]


def test_raw_json_is_taken_on_a_path_for_each_type(platform, events_service):
    for path, body in (("item", platform.item("12")), ("event", platform.event(11)), ("error", {})):
        assert platform.http.post(f"{platform.url}/{path}", json=body).status_code == 200
    events_service.sync()
    answer = platform.http.post(f"{platform.url}/recommendation", json=platform.request())
    assert answer.json()["recs"]["ints"] == {"3": [12]}
    assert platform.http.post(f"{platform.url}/other", json={}).status_code == 404


def test_first_contact_is_answered(platform):
    probes = platform.http.get(platform.url), platform.http.post(platform.url), platform.http.post(platform.url + "/")
    assert [probe.status_code for probe in probes] == [200] * 3


def test_each_key_reaches_only_what_it_is_for_and_stays_out_of_the_log(platform, events_service):
    platform.tell("item_update", platform.item())
    urls = {
        platform.url: 200,
        platform.url_for("server", platform.publisher): 200,
        platform.url_for("server", platform.home): 403,
        platform.url_for("public", platform.publisher, origins=["https://news.example"]): 403,
        "/orp/wrong": 401,
    }
    for type, body in (("item_update", platform.item()), ("recommendation_request", platform.request())):
        assert {url: platform.post(type, body, url).status_code for url in urls} == urls
    assert platform.post("item_update", platform.item(), publisher="default").status_code == 400
    assert platform.url[-40:] not in events_service.log


def test_key_cannot_touch_a_publisher_that_it_did_not_make(platform, events_service):
    events_service.post("articles", {"id": "11", "title": "The portal's own"}, platform.publisher)
    messages = {"item_update": platform.item(), "event_notification": platform.event(12)}
    messages |= {"recommendation_request": platform.request(), "error_notification": {"domainid": platform.publisher}}
    for type, body in messages.items():
        refusal = platform.post(type, body)
        assert refusal.status_code == 403
        assert f'"publishers": ["{platform.publisher}"]' in refusal.json()["detail"]
    events_service.sync()
    assert events_service.recommend(publisher=platform.publisher) == ["11"]
    assert events_service.get("/v1/articles/11", publisher=platform.publisher)["title"] == "The portal's own"


def test_key_is_replaced_by_one_that_is_given_its_publishers(platform, events_service):
    platform.tell("item_update", platform.item("11"))
    [old] = events_service.get("/v1/keys", publisher=platform.home)["keys"]
    assert old["publishers"] == [str(platform.publisher)]
    assert platform.post("item_update", platform.item("13"), platform.url_for("orp", platform.home)).status_code == 403
    platform.url = platform.url_for("orp", platform.home, publishers=old["publishers"])
    events_service.http.delete(f"/v1/keys/{old['id']}").raise_for_status()
    platform.tell("item_update", platform.item("12"))
    assert sorted(platform.ask(platform.request(item=0))) == [11, 12]


def test_neither_a_request_nor_a_mistyped_gift_makes_a_publisher(platform, events_service):
    assert platform.ask(platform.request()) == []
    for kind, name, fix in (("orp", platform.publisher, "no publisher"), ("orp", "a", "numbers"), ("server", 7, "ORP")):
        refusal = events_service.http.post("/v1/keys", json={"kind": kind, "publishers": [name]})
        assert refusal.status_code == 422
        assert fix in refusal.json()["detail"]
    assert str(platform.publisher) not in [known["id"] for known in events_service.get("/v1/publishers")["items"]]


def test_of_two_keys_that_race_for_a_new_publisher_one_gets_it_whole(platform):
    urls = [platform.url, platform.url_for("orp", platform.home)]
    with ThreadPoolExecutor(4) as pool:
        for publisher in range(platform.publisher, platform.publisher + 15):
            send = partial(platform.post, "item_update", orp_messages.item(publisher=publisher))
            statuses = [response.status_code for response in pool.map(send, urls * 2)]
            assert statuses in ([200, 403] * 2, [403, 200] * 2)


def test_errors_are_listed_newest_first_and_counted(platform, events_service):
    home = platform.home
    platform.tell("error_notification", {"code": 440, "message": "empty", "timestamp": NOON // 1000})
    events_service.post("errors", [{"code": "slow", "at": NOON + 1000}, {"code": "slow", "at": NOON - 1000}], home)
    listed = partial(events_service.get, "/v1/errors", publisher=home)
    eventually(lambda: listed()["total"] == 3)
    assert [(error["code"], error["source"]) for error in listed(limit=2)["items"]] == [("slow", "api"), ("440", "orp")]
    assert [(error["at"], error["message"]) for error in listed(code=440)["items"]] == [
        ("2016-02-01T12:00:00Z", "empty")
    ]
    counts = [f'scarec_errors_total{{publisher="{home}",source="{s}"}} {n}' for s, n in (("orp", 1), ("api", 2))]
    eventually(lambda: all(count in events_service.http.get("/metrics").text for count in counts))


def test_no_message_gives_a_server_error(platform):
    url = platform.url_for("server", 700)  # which makes no stray publishers

    @settings(derandomize=True, max_examples=150, deadline=None)
    @given(st.sampled_from(list(TYPES)), damaged)
    def check(type, body):
        assert platform.post(type, body, url).status_code in (200, 400, 403)

    check()


def test_replay_sends_an_orp_log_to_the_platforms_url(platform, events_service, tmp_path):
    messages = [("item_update", platform.item("12")), ("event_notification", platform.event(11, timestamp=None))]
    messages.append(("recommendation_request", platform.request()))
    (log := tmp_path / "orp.log").write_text(
        "".join(f"{type}\t{json.dumps(body)},2016-02-01 13:00:00,000\n" for type, body in messages)
    )
    done = events_service.command("replay", log, "--key", platform.url[5:], "--connections", 1)
    assert done.returncode == 0, done.stderr
    assert all(line.split()[1:3] == ["1", "0"] for line in done.stdout.splitlines()[2:5])
    events_service.sync()
    assert platform.ask(platform.request(item=0)) == [12]
