"""The default strategy: a network that has learned from the site's own traffic how to weigh the live signals."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from scarec.boxed import box
from scarec.models.fitted import unpack_texts
from scarec.models.network import Network, chances
from scarec.recommend.evidence import Evidence
from scarec.recommend.query import Query
from scarec.recommend.reasons import Reasons
from scarec.recommend.request import Reader, Request
from scarec.recommend.strategy import Proposal, Strategy
from scarec.signals.arrays import NO_SLOTS, Scores, Slots
from scarec.signals.snapshot import Snapshot, View

MODEL = "ranker"


class Fitted(View):
    models: ClassVar = (MODEL,)

    def __init__(self, snapshot: Snapshot) -> None:
        model = snapshot.models[MODEL]
        self.network, self.reasons = box(Network.of(model)), Reasons()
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
        fitted, scored = request.snapshot.view(Fitted), request.notes.get(MODEL)
        if scored and (reasons := fitted.reasons.of(request, slots, *scored)):
            return reasons
        return fitted.reasons.of(request, slots, slots, fitted.evidence.describe(request, slots)[0])

    def warm_up(self) -> None:
        request, evidence = Request.of(Query(), Reader(), Snapshot(), 0), Evidence()
        evidence.propose(request)
        features, situation = evidence.describe(request, NO_SLOTS)
        network = Network.untrained(len(features), len(situation), np.random.default_rng(0))
        chances(box(network), features, situation)
        Reasons().of(request, NO_SLOTS, NO_SLOTS, features)
