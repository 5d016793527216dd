"""Trains a model and has it serve."""

from typing import NamedTuple

from msgspec import Struct

from scarec.jobs.export import training_set
from scarec.jobs.task import JobFailed, Task
from scarec.storage.log.log import Log
from scarec.storage.models import ModelStore
from scarec.storage.redis.connection import Redis, key
from scarec.times import wall_clock
from scarec.training.trainer import Declined, TooLittleData
from scarec.training.trainers import load_trainers


class Outcome(Struct):
    version: int | None  # None: the serving model stays
    metrics: dict[str, float]


class Attempt(NamedTuple):
    at: int = 0  # wall time
    impressions: int = 0  # how many the publisher had had by then


def last_attempts(client: Redis, publisher: str) -> dict[str, Attempt]:
    stored = client.hgetall(key(publisher, "training-attempts"))
    return {name.decode(): Attempt(*map(int, attempt.split())) for name, attempt in stored.items()}


def note_attempt(log: Log, publisher: str, model: str) -> None:
    log.client.hset(key(publisher, "training-attempts"), model, f"{wall_clock()} {log.head(publisher).impressions}")


def run(task: Task, model: str) -> Outcome:
    trainer, store = load_trainers(task.settings)[model], ModelStore(task.settings, task.client, task.publisher)
    note_attempt(task.log, task.publisher, model)
    for needed in trainer.needs:
        if store.load(needed) is None:
            run(task, needed)
            note_attempt(task.log, task.publisher, model)  # or the new model would make this one look outdated

    with training_set(task, trainer.tables, trainer.window) as data:
        try:
            fitted = trainer.fit(data)
        except TooLittleData as error:
            raise JobFailed(f"Too little data for `{model}`. {error}") from None
        except Declined as declined:
            task.explain(f"The serving model stays. {declined}")
            return Outcome(None, declined.metrics)
        task.progress(1, "storing the model")
        counts = trainer.past_counts(data, fitted)
    manifest = store.publish(fitted)
    if counts:
        task.log.append(task.publisher, [counts])
    return Outcome(manifest.version, manifest.metrics)
