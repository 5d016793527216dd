"""One module for each model. `NAME.py` exposes its Trainer class as `trainer`."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

from scarec.settings import from_environment

if TYPE_CHECKING:  # the API lists the names, and has no use for the libraries that training loads
    from scarec.training.trainer import Trainer

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))


def load_trainer(name: str) -> "Trainer":
    """The trainer of a model, with its settings read from SCAREC_<NAME>_* variables."""
    trainer: type[Trainer] = importlib.import_module(f"{__name__}.{name}").trainer
    return from_environment(trainer, name)


def load_trainers() -> dict[str, "Trainer"]:
    """All of them, with those that others need first."""
    trainers = {name: load_trainer(name) for name in NAMES}
    needed = {name for trainer in trainers.values() for name in trainer.needs}
    return dict(sorted(trainers.items(), key=lambda item: item[0] not in needed))
