"""A publisher's placements, rules and experiments, as requests look them up."""

from bisect import bisect

from msgspec import structs

from scarec.recommend.newsroom.experiments import Experiment
from scarec.recommend.newsroom.placements import NO_PLACEMENT, Placement
from scarec.recommend.newsroom.policy import NO_POLICY, Policy
from scarec.recommend.newsroom.rules import Rule
from scarec.recommend.query import Query, QueryError
from scarec.signals.snapshot import Snapshot


class Newsroom:
    def __init__(self, snapshot: Snapshot) -> None:
        self._placements = snapshot.decoded("placement", Placement)
        self._rules = [rule for _, rule in sorted(snapshot.decoded("rule", Rule).items())]  # ids begin with the time
        self._turns = sorted({at for rule in self._rules for at in (rule.starts_at, rule.ends_at) if at is not None})
        experiments = snapshot.decoded("experiment", Experiment).values()
        self._running = {e.placement: e for e in experiments if e.stopped_at is None}

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Newsroom":
        return snapshot.cached_for_documents("newsroom", lambda: cls(snapshot))

    def complete(self, query: Query) -> tuple[Query, str | None]:
        """The query with what its placement and its reader's variant say, and the label of that variant."""
        completed, label = query, None
        if query.placement is not None or not query.limit:
            completed = self._placement(query.placement).applied_to(query)
        if self._running and query.strategy is None:
            site_wide = None if completed.strategy else self._running.get(None)
            experiment = self._running.get(query.placement, site_wide)
            if experiment and (variant := experiment.variant_for(query)):
                completed = structs.replace(completed, strategy=variant.strategy, goal=variant.goal or completed.goal)
                label = experiment.label(variant)
        return completed, label

    def policy(self, placement: str | None, snapshot: Snapshot, now: int) -> Policy:
        if placement is None and not self._rules:
            return NO_POLICY

        def work_out() -> Policy:
            rules = [
                rule for rule in self._rules if rule.placement in (None, placement) and rule.state(now) == "active"
            ]
            return Policy.of(self._placement(placement), rules, snapshot.live)

        return snapshot.cached_for_articles((Policy, placement, bisect(self._turns, now)), work_out)

    def _placement(self, name: str | None) -> Placement:
        if name is not None and name not in self._placements:
            raise QueryError("placement", "There is no such placement. Make it with PUT /v1/placements/NAME")
        return NO_PLACEMENT if name is None else self._placements[name]
