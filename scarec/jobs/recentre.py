"""Moves the clusters' centres with the traffic between fits."""

from scarec.jobs.export import exported
from scarec.jobs.task import Task
from scarec.storage.models import ModelStore
from scarec.storage.store import Store
from scarec.times import HOUR
from scarec.training.trainers.clusters import ClustersTrainer


def wanted(store: Store, publisher: str) -> bool:
    manifest = ModelStore(store, publisher).serving().get("clusters")
    return manifest is not None and manifest.data_until < store.head(publisher).clock


def run(task: Task) -> None:
    models, now = ModelStore(task.store, task.publisher), task.now()
    if model := models.load("clusters"):
        with exported(task, ["impressions"], max(model.manifest.data_until + 1, now - HOUR), now) as data:
            moved = task.settings.of(ClustersTrainer, "clusters").follow(data, model)
        if moved.manifest.data_until > model.manifest.data_until:
            models.revise(model.manifest, moved)
