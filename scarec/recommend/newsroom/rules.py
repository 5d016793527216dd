"""What editors can decide about lists."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from scarec.recommend.query import MAX_LIMIT, Name, Note
from scarec.records import MAX_ID, MAX_LABEL, FieldError, Id, Label, spelt
from scarec.signals.arrays import Slots
from scarec.signals.live import LiveArticles

Action = Literal["pin", "block", "boost", "cap"]

_TARGETS = ("article", "category", "tag")
_MAY_TARGET = {"pin": ("article",), "block": _TARGETS, "boost": _TARGETS, "cap": ("category",)}
_NUMBERS = {"pin": "slot", "boost": "factor", "cap": "most"}


class Decision(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    action: Action
    article: Id | None = None
    category: Label | None = None
    tag: Label | None = None
    slot: Annotated[int, Meta(ge=1, le=MAX_LIMIT, description="Of a pin.")] | None = None
    factor: Annotated[float, Meta(ge=0.1, le=20, description="Of a boost: 3 moves place 12 to 4.")] | None = None
    most: Annotated[int, Meta(ge=1, le=MAX_LIMIT, description="Of a cap: articles per category.")] | None = None
    placement: Annotated[Name | None, Meta(description="If unset, the rule holds in every list.")] = None
    note: Note | None = None

    def __post_init__(self) -> None:
        allowed, targets = (
            _MAY_TARGET[self.action],
            [name for name in _TARGETS if getattr(self, name) not in (None, "")],
        )
        for name in _TARGETS:
            setattr(self, name, spelt(name, getattr(self, name), MAX_ID if name == "article" else MAX_LABEL) or None)
        if len(targets) > 1 or not set(targets) <= set(allowed) or not (targets or self.action == "cap"):
            problem = f"Expected a {self.action} to name one {' or '.join(allowed)}, and nothing else"
            raise FieldError((targets or allowed)[-1 if targets else 0], problem)
        for action, name in _NUMBERS.items():
            if (getattr(self, name) is None) == (action == self.action):
                raise FieldError(name, f"Expected `{name}` in a {action}, and in no other rule")


class Rule(Decision, kw_only=True):
    starts_at: int | None = None
    ends_at: int | None = None

    def state(self, now: int) -> Literal["scheduled", "active", "ended"]:
        if self.ends_at is not None and now >= self.ends_at:
            return "ended"
        return "scheduled" if self.starts_at is not None and now < self.starts_at else "active"

    def slots(self, live: LiveArticles) -> Slots:
        """The live articles that the rule speaks of."""
        if self.article is not None:
            return np.array([live.slot(self.article)], np.int32)
        label = ("category", self.category) if self.category else ("tag", self.tag or "")
        return np.flatnonzero(live.labelled(*label)).astype(np.int32)
