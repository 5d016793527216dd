"""Moves the clusters' centres with the traffic between fits."""

from datetime import timedelta

from scarec.jobs.export import exported
from scarec.jobs.task import Task
from scarec.settings import Settings
from scarec.storage.log.log import Log
from scarec.storage.models import ModelStore
from scarec.storage.redis.connection import Redis
from scarec.times import HOUR
from scarec.training.trainers.clusters import ClustersTrainer

EVERY = timedelta(minutes=15)
LANE = "quick"


def wanted(settings: Settings, client: Redis, publisher: str) -> bool:
    manifest = ModelStore(settings, client, publisher).serving().get("clusters")
    return manifest is not None and manifest.data_until < Log(client, settings).head(publisher).clock


def run(task: Task) -> None:
    store, now = ModelStore(task.settings, task.client, task.publisher), task.now()
    if model := store.load("clusters"):
        with exported(task, ["impressions"], max(model.manifest.data_until + 1, now - HOUR), now) as data:
            moved = task.settings.of(ClustersTrainer, "clusters").follow(data, model)
        if moved.manifest.data_until > model.manifest.data_until:
            store.revise(model.manifest, moved)
