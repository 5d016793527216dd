"""One module for each model. `NAME.py` exposes its Trainer class as `trainer`."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

from scarec.settings import Settings

if TYPE_CHECKING:  # the API lists the names, and has no use for the libraries that training loads
    from scarec.training.trainer import Trainer

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))


def trainer_types() -> dict[str, type["Trainer"]]:
    return {name: importlib.import_module(f"{__name__}.{name}").trainer for name in NAMES}


def load_trainers(settings: Settings) -> dict[str, "Trainer"]:
    """All of them, with those that others need first."""
    trainers = {name: settings.of(kind, name) for name, kind in trainer_types().items()}
    needed = {name for trainer in trainers.values() for name in trainer.needs}
    return dict(sorted(trainers.items(), key=lambda item: item[0] not in needed))
