"""The default strategy: a network that has learned from the site's own traffic how to weigh the live signals."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from scarec.boxed import box
from scarec.kernel import kernel
from scarec.models.fitted import unpack_texts
from scarec.models.network import Floats, Network, chances
from scarec.recommend.evidence import Evidence
from scarec.recommend.query import Query
from scarec.recommend.request import Reader, Request
from scarec.recommend.strategy import Proposal, Strategy
from scarec.signals.arrays import NO_SLOTS, Scores, Slots
from scarec.signals.features import NAMES
from scarec.signals.snapshot import Snapshot, View

MODEL = "ranker"

REASONS = (
    "Often read after {article}",
    "More from {category}, which you often read",
    "Read by people who read what you read",
    "Popular with readers like you",
    "Just in",
    "Popular right now",
    "Also of interest",
)
_BY_CATEGORY = 1
_ON_A_PAGE, _ELSEWHERE = (
    [reason.replace("{article}", article) for reason in REASONS] for article in ("this article", "your last article")
)
_STEPS, _FOLLOWS, _ONWARD, _TASTE, _AFFINITY, _CONTEXT, _AGE, _SHARE = map(
    NAMES.index,
    ("next count 3h", "next 3h", "onward share 3h", "taste lift", "nearby lift", "context 1h", "age", "share 20m"),
)


class Fitted(View):
    models: ClassVar = (MODEL,)

    def __init__(self, snapshot: Snapshot) -> None:
        model = snapshot.models[MODEL]
        self.network = box(Network.of(model))
        self.evidence = Evidence(*(tuple(unpack_texts(model.arrays[name])) for name in ("context_names", "advisers")))

    def update(self, snapshot: Snapshot, slots: Slots) -> None:
        """Nothing in this model belongs to an article."""


@dataclass(frozen=True)
class Ranker(Strategy):
    """Scores each candidate by its chance to be the one that is read next."""

    model: ClassVar = MODEL

    def propose(self, request: Request) -> list[Proposal]:
        return request.snapshot.view(Fitted).evidence.propose(request)

    def score(self, request: Request, slots: Slots) -> Scores:
        fitted = request.snapshot.view(Fitted)
        features, situation = fitted.evidence.describe(request, slots)
        request.notes[MODEL] = slots, features
        return chances(fitted.network, features, situation)

    def explain(self, request: Request, slots: Slots) -> list[str]:
        scored, features = request.notes[MODEL]
        wording, articles = _ON_A_PAGE if request.query.article else _ELSEWHERE, request.snapshot.live.articles
        return [
            wording[reason]
            if reason != _BY_CATEGORY
            else wording[reason].format(category=getattr(articles[slots[i]], "category", ""))
            for i, reason in enumerate(_reasons(features, scored, slots))
        ]

    def warm_up(self) -> None:
        request, evidence = Request.of(Query(), Reader(), Snapshot(), 0), Evidence()
        evidence.propose(request)
        features, situation = evidence.describe(request, NO_SLOTS)
        network = Network.untrained(len(features), len(situation), np.random.default_rng(0))
        chances(box(network), features, situation)
        _reasons(features, NO_SLOTS, NO_SLOTS)


@kernel
def _reasons(features: Floats, scored: Slots, shown: Slots) -> list[int]:
    """The first of REASONS that holds for each article. Features are log2(1 + x), and a lift of 1 is x = 4."""
    reasons = []
    for slot in shown:
        column = 0
        while scored[column] != slot:
            column += 1
        x = features[:, column]
        holds = (
            x[_STEPS] > 2.5 and x[_FOLLOWS] > x[_ONWARD] - 2,  # more than its usual share of onward reads
            x[_TASTE] > 3.5,
            x[_AFFINITY] > 3.2,
            x[_CONTEXT] > 3,
            x[_AGE] < 2.8,  # an hour
            x[_SHARE] > 2,
            True,
        )
        reasons.append(holds.index(True))
    return reasons
