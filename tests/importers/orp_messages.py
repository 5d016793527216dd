"""ORP messages written for the tests."""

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
