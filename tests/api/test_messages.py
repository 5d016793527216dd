"""A refusal gives the fix, in the caller's terms."""

import re
from pathlib import Path

import pytest

import scarec
from scarec.records import ArticleUpdate
from scarec.settings import Settings, SettingsError
from scarec.wording import FieldError, converted

ORIGINS = b'{"kind": "public", "origins": ["https://news.example/"]}'


@pytest.mark.parametrize(
    ("call", "body", "fix"),
    [
        ("GET recommendations?max_age=1w", None, "max_age: Expected a duration such as"),
        ("GET recommendations?window=1d", None, "window: Expected one of 1h, 24h, 48h, 4h, 72h, 7d"),
        ("GET recommendations?limit=501", None, "limit: Expected an integer that is at most 500"),
        ("GET rules?publisher=a%20b", None, "publisher: Expected up to 64 letters"),
        ("GET stats/click-through?by=hour", None, "by[0]: Expected one of placement"),
        ("PUT placements/a%20b", b"{}", "id: Expected up to 40 letters"),
        ("POST keys", ORIGINS, "no slash at the end"),
        ("POST rules", b'{"action": "hide"}', "action: Expected one of block, boost, cap, pin"),
        ("POST widget/events?key=x", b'{"events": [{"type": "view"}]}', "Expected one of read, click, seen"),
        ("POST articles", b'{"id": "a", "title": 7}', "title: Expected a string, not an integer"),
        ("POST articles", b'{"id": "a", "entities": ["b", {"name": "c", "relevance": 2}]}', "entities[1].relevance: "),
        ("POST widget/events?key=x", b'{"events": [{"type": "click"}]}', "events[0].article: Object missing"),
        ("POST impressions", b'{"article": "a", "rating": 1e999}', "rating: Number out of range"),
        ("POST articles", b'{"id": ""}', "id: Expected at least 1 character"),
        ("POST articles", b'{"id": "a", "published_at": 20270101}', "Write a date as 2027-01-01T00:00:00Z"),
        ("POST impressions", b'{"article": "a", "at": "20261231"}', "Write a date as 2026-12-31T00:00:00Z"),
        ("POST impressions", b'{"article": "a", "context": {"a=b": "c"}}', "with no ="),
        ("POST rank", b'{"articles": [], "context": {"a=b": "c"}}', "context: Expected names with no ="),
        ("POST widget/events?key=x", b'{"events": [{"type": "read"}], "context": {"a=b": "c"}}', "with no ="),
        ("GET recommendations?context.a%3Db=c", None, "context: Expected names with no ="),
        ("GET recommendations?context." + "a" * 65 + "=c", None, "64 characters"),
        ("POST articles", b'\n{"id": "a"}\n{"id": b}\n{"id": "c"}', "line 3: invalid character"),
        ("POST articles", b'{"id": "a"}\n{"id": "b"\n{"id": "c"}', "line 2: it ends too soon"),
        ("POST articles", b'{"id": "a"}\n{"id": "b",\r\n{"id": "c"}', "line 2: it ends too soon"),
        ("POST articles", b'{"id": "a"}\n{"id": "b"\n\n', "line 2: it ends too soon"),
        ("POST articles", b'{"id": "a"}\n{id: "b"}', "line 2: object keys"),
        ("POST articles", b'{"id": "a"}\n{"id": "\xe4"}', "line 2: another encoding"),
        ("GET impressions", None, "POST"),
    ],
)
def test_a_refusal_gives_the_fix(service, call, body, fix):
    method, path = call.split()
    answer = service.http.request(method, f"/v1/{path}", content=body)
    assert answer.is_client_error and fix in answer.json()["detail"], answer.text


def test_a_wrong_setting_lists_the_choices():
    with pytest.raises(SettingsError, match="SCAREC_CLOCK=log: Expected one of events, wall"):
        Settings.read({"SCAREC_CLOCK": "log"})


def test_a_check_inside_a_list_is_named_with_its_place():
    with pytest.raises(FieldError) as refusal:
        converted([{"id": "a"}, {"id": "b", "expires_at": "soon"}], list[ArticleUpdate])
    assert (refusal.value.field, refusal.value.problem[:15]) == ("[1].expires_at", "Expected a time")


def test_no_pattern_lacks_its_words():
    sources = Path(scarec.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if re.search(r"Meta\(.*pattern=r?\"", path.read_text())] == []


def test_context_values_of_any_plain_type_are_their_json_text(service, publisher):
    context = {"subscriber": True, "trial": False, "zoom": 1.5, "visits": 0, "unknown": None}
    service.post("impressions", {"article": "a", "user": "ann", "context": context}, publisher)
    service.post("impressions", [{"article": "b"}] * 2, publisher)
    service.post("articles", [{"id": "a"}, {"id": "b"}], publisher)
    service.sync()
    for name, text in {"subscriber": "true", "trial": "false", "zoom": "1.5", "visits": "0"}.items():
        segment = {"by": name, f"context.{name}": text}
        assert service.recommend(publisher=publisher, strategy="popular", **segment) == ["a", "b"]
    assert service.recommend(publisher=publisher, strategy="popular") == ["b", "a"]
    ranked = service.http.post("/v1/rank", json={"articles": ["a"], "context": context, "publisher": publisher})
    assert ranked.is_success, ranked.text
