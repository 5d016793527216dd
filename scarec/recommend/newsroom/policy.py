"""The rules that hold for a placement just now, worked out once for all its requests."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from scarec.recommend.newsroom.placements import NO_PLACEMENT, Placement
from scarec.recommend.newsroom.rules import Rule
from scarec.signals.arrays import NO_SLOTS, Scores, Slots
from scarec.signals.live import LiveArticles


@dataclass(eq=False)
class Policy:
    placement: Placement = field(default_factory=lambda: NO_PLACEMENT)
    blocked: Slots = field(default_factory=lambda: NO_SLOTS)
    pins: list[tuple[int, Slots]] = field(default_factory=list)  # a place, from 0, and one article; by place
    caps: dict[str | None, int] = field(
        default_factory=dict
    )  # None stands for each category that has no cap of its own
    factors: Scores | None = None  # for each slot, if anything is boosted
    raised: Slots = field(default_factory=lambda: NO_SLOTS)  # the most boosted first, and among equals the newest

    @classmethod
    def of(cls, placement: Placement, rules: Sequence[Rule], live: LiveArticles) -> Self:
        """Takes the active rules, oldest first."""
        policy = cls(placement)
        policy.blocked = np.concatenate([NO_SLOTS, *(rule.slots(live) for rule in rules if rule.action == "block")])
        for rule in reversed(rules):  # of two pins to one slot, the newer gets it
            if rule.slot:
                policy.pins.append((rule.slot - 1, rule.slots(live)))
            elif rule.most:
                policy.caps[rule.category] = min(rule.most, policy.caps.get(rule.category, rule.most))
            elif rule.factor:
                policy.factors = np.ones(live.capacity) if policy.factors is None else policy.factors
                policy.factors[rule.slots(live)] *= rule.factor
        policy.pins.sort(key=lambda pin: pin[0])
        if policy.factors is not None:
            raised = np.flatnonzero(policy.factors > 1).astype(np.int32)
            policy.raised = raised[np.lexsort((-live.facts["born"][raised], -policy.factors[raised]))]
        return policy


NO_POLICY = Policy()
