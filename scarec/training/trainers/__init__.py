"""Trainers by the name of their model. An outside package adds one with an entry point in `scarec.trainers`."""

from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from scarec.settings import Settings

if TYPE_CHECKING:  # the API lists the names, and has no use for the libraries that training loads
    from scarec.training.trainer import Trainer

_TRAINERS = {
    "als": "scarec.training.trainers.als:AlsTrainer",
    "clusters": "scarec.training.trainers.clusters:ClustersTrainer",
    "forest": "scarec.training.trainers.forest:ForestTrainer",
    "ranker": "scarec.training.trainers.ranker:Ranker",
    "similarity": "scarec.training.trainers.similarity:Similarity",
} | {point.name: point.value for point in entry_points(group="scarec.trainers")}
NAMES = tuple(_TRAINERS)


def trainer_types() -> dict[str, type["Trainer"]]:
    return {name: resolve_name(path) for name, path in _TRAINERS.items()}


def load_trainers(settings: Settings) -> dict[str, "Trainer"]:
    """All of them, with those that others need first."""
    trainers = {name: settings.of(kind, name) for name, kind in trainer_types().items()}
    needed = {name for trainer in trainers.values() for name in trainer.needs}
    return dict(sorted(trainers.items(), key=lambda item: item[0] not in needed))
