"""ORP messages written for the tests."""

import operator

from hypothesis import strategies as st

NOON = 1_454_328_000_000  # 2016-02-01T12:00:00Z, or 13:00 in Berlin


def event(item=11, user=5, publisher=700, *, simple=(), lists=(), clusters=(), **fields):
    simple = {"25": item, "57": user, "27": publisher} | dict(simple)
    context = {"simple": simple, "lists": dict(lists), "clusters": dict(clusters)}
    return {"type": "impression", "context": context, "recs": None, "timestamp": NOON} | fields


def click(clicked, **given):
    return event(type="click", recs={"ints": {"3": [clicked]}}, **given)


def request(limit=6, **given):
    return {"context": event(**given)["context"], "limit": limit, "vectors": [3]}


def item(id="11", publisher="700", **fields):
    dates = {"created_at": "2016-02-01 12:30:00", "updated_at": "2016-02-01 12:30:00", "published_at": None}
    return {"id": id, "domainid": publisher, "title": f"Item {id}", "flag": 0, "version": 1} | dates | fields


NAMES = [*item(), *event(), "event_type", "limit", "code", "url", "categoryid", "expires_at", "ints", "3", "userID"]
LEAVES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(max_size=8),
    st.sampled_from([10**400, "9" * 5000, "²", "click", "0001-01-01 00:00:00", "9999-12-31", "&#" + "9" * 5000]),
)
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner), max_leaves=4
)
VECTORS = st.dictionaries(st.sampled_from(["1", "2", "10", "11", "25", "27", "33", "47", "57"]), VALUES, max_size=3)
damaged = st.builds(
    operator.or_,
    st.builds(event, simple=VECTORS, lists=VECTORS, clusters=VECTORS) | st.builds(item) | st.builds(click, LEAVES),
    st.dictionaries(st.sampled_from(NAMES), VALUES, max_size=3),
)
