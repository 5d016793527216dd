"""Retrains a model as a replay goes on."""

from dataclasses import dataclass, field, replace
from math import inf

from scarec.models.fitted import FittedModel
from scarec.signals.state import Hours
from scarec.times import format_time, millis
from scarec.training.replay import Replay
from scarec.training.trainer import Declined, TooLittleData, Trainer
from scarec.training.training_set import TrainingSet


@dataclass
class Schedule:
    """The versions of one model. Contenders that train it with the same settings share them."""

    name: str
    trainer: Trainer
    retrain: int | None  # as in a plan
    first: FittedModel | None = None
    latest: FittedModel | None = None
    notes: dict[str, str] = field(default_factory=dict)  # the latest on each subject
    _due: float = 0
    _reads_due: int = 0

    def is_due(self, now: int, reads: int) -> bool:
        """By default there are no more fits than the reads warrant, or a long, quiet log would take hours."""
        if self._due <= now and reads < self._reads_due:
            self.notes["put off"] = (
                f"{self.name} was trained once for each {self.trainer.enough:,} reads, less often than in a service. "
                "--retrain sets the interval."
            )
        return self._due <= now and self._reads_due <= reads

    def train(self, data: TrainingSet, now: int, others: dict[str, FittedModel], replay: Replay) -> None:
        every = millis(self.trainer.every) if self.retrain is None else self.retrain
        self._due = now + every if every else inf
        self._reads_due += self.trainer.enough if self.retrain is None else 0
        models = others | ({self.name: self.latest} if self.latest else {})
        # Reads in the same millisecond may come after the moment, so the fit ends one earlier.
        data = replace(data, now=now - 1, since=max(data.since, now - millis(self.trainer.window)), models=models)
        try:
            self.latest = self.trainer.fit(data)
        except (TooLittleData, Declined) as error:
            if not self.latest:
                self.notes["no model"] = f"No {self.name} model at {format_time(now)}: {error}"
            return
        self.first = self.first or self.latest
        if counts := self.trainer.past_counts(data, self.latest):  # reads are counted by what this model says of them
            replay.snapshot.set_model(self.name, self.latest)
            replay.snapshot.fold(Hours(counts), lambda key: None)
