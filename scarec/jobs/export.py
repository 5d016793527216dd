"""Exports the archive for a job."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from scarec.jobs.task import Task
from scarec.storage.archive.opening import open_archive
from scarec.storage.archive.tables import TRAFFIC, Table
from scarec.storage.models import ModelStore
from scarec.times import millis
from scarec.training.training_set import TrainingSet


@contextmanager
def training_set(task: Task, tables: Iterable[Table], window: timedelta) -> Iterator[TrainingSet]:
    """The last `window` of traffic, with all that has been acknowledged so far, and the serving models."""
    task.wait_for_archive()
    now = task.now()
    with exported(task, tables, now - millis(window), now) as data:
        models = ModelStore(task.store, task.publisher)
        yield replace(data, models={name: model for name in models.serving() if (model := models.load(name))})


@contextmanager
def exported(task: Task, tables: Iterable[Table], since: int, now: int) -> Iterator[TrainingSet]:
    """What the archive holds just now. The files go when the block ends."""
    root, archive = task.settings.exports, open_archive(task.settings)
    root.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f"job-{task.id}-", dir=root, ignore_cleanup_errors=True) as name:
        for table in tables:
            task.progress(0, f"exporting {table}")
            archive.export(task.publisher, table, Path(name, table), since=since if table in TRAFFIC else None)
        yield TrainingSet(Path(name), now, since, {}, task.progress, task.settings)
