"""What the teachers share."""

from collections.abc import Mapping
from typing import NamedTuple

from scarec.models.fitted import FittedModel
from scarec.recommend.evidence import Evidence
from scarec.recommend.features import advisers
from scarec.recommend.strategies.ranker import MODEL
from scarec.recommend.weighing import Weighing
from scarec.training.training_set import TrainingSet

HELD_OUT = 0.15  # the latest lists


class Lesson(NamedTuple):
    """What a teacher has made of the weights. It lacks figures if it had too little data."""

    weighing: Weighing
    evidence: Evidence
    metrics: dict[str, float]
    verdict: str | None = None  # why it has left them as they were


def advising_models(data: TrainingSet) -> Mapping[str, FittedModel]:
    needed = {"clusters", *(feature.model for feature in advisers().values())} - {MODEL}
    return {name: model for name, model in data.models.items() if name in needed}
