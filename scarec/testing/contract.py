"""What every strategy has to do."""

from collections.abc import Iterable
from random import Random
from typing import Any

import numpy as np

from scarec.models.fitted import FittedModel
from scarec.recommend.strategy import Strategy
from scarec.testing.site import NOON, Site
from scarec.times import DAY, HOUR

_IDS = [str(n) for n in range(20)]
_HIDDEN: list[dict[str, Any]] = [{"withdrawn": True}, {"recommendable": False}, {"expires_at": NOON}]
_QUERIES: list[dict[str, Any]] = [
    {},
    {"user": "me"},
    {"user": "a stranger", "limit": 1},
    {"article": "5", "by": "category"},
    {"article": "never heard of", "limit": 50},
    {"user": "me", "article": "6", "context": {"device": "phone"}, "by": "device"},
    {"category": ("sport",), "exclude": ("7", "8")},
]


def check_strategy(strategy: Strategy, models: Iterable[FittedModel] = ()) -> None:
    """Raises AssertionError unless it serves an empty site, a new one and a busy one. Pass the models that it needs."""
    site, random = Site(), Random(0)
    site.add("checked", strategy)
    for model in models:
        site.snapshot.set_model(model.manifest.name, model)
    assert strategy.ready(site.snapshot), f"The strategy needs the models {strategy.models()}"
    _check(site, strategy, [])

    for id, fields in zip(_IDS, _HIDDEN, strict=False):
        site.publish(id, **fields)
    for id in (public := _IDS[len(_HIDDEN) :]):
        category, title = random.choice(["sport", "arts", None]), random.choice(["Floods", "Floods recede", None])
        site.publish(id, category=category, title=title, published_at=NOON - random.choice([HOUR, 3 * DAY]))
    _check(site, strategy, public)

    for _ in range(30):
        site.read(*random.sample([*_IDS, "known from reads alone"], 3), device=random.choice(["phone", "desktop"]))
    site.read("3", "4", user="me")
    _check(site, strategy, public, read=("3", "4"))


def _check(site: Site, strategy: Strategy, public: list[str], read: tuple[str, ...] = ()) -> None:
    for query in _QUERIES:
        for slots in (site.slots(), site.slots(*public[:1]), site.slots(*public)):
            # Each call gets a new request, as none may rely on an earlier one.
            scores = strategy.score(site.request(**query), slots)
            assert scores.shape == slots.shape and np.isfinite(scores).all(), f"Expected a finite score each: {query}"
            reasons = strategy.explain(site.request(**query), slots)
            assert len(reasons) == len(slots) and all(reasons), f"Expected a reason for each article: {query}"

        left_out = {*query.get("exclude", ()), query.get("article"), *(read if query.get("user") == "me" else ())}
        eligible = {id for id in public if id not in left_out}
        if "category" in query:
            eligible &= {article.id for article in site.catalogue.values() if article.category in query["category"]}
        for name in ("checked", "checked:2,recent"):
            ids, wanted = site.ids(strategy=name, **query), min(query.get("limit", 10), len(eligible))
            assert len(ids) == len(eligible.intersection(ids)) == wanted, f"Expected {wanted} eligible ones: {query}"
