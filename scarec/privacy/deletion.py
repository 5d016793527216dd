"""Takes a deleted publisher out of every store."""

from scarec.privacy.task import Task, rewrite_redis_files
from scarec.storage.archive.opening import open_archives
from scarec.storage.models import ModelStore
from scarec.storage.redis.lease import ARCHIVING, REWRITING
from scarec.storage.removals.removals import Removals
from scarec.storage.store import Store


def wanted(store: Store, publisher: str) -> bool:
    return bool(store.head(publisher).deleting)


def run(task: Task) -> None:
    """Each step can be repeated, and the name is freed last."""
    removals = Removals(task.store, task.publisher)
    with task.store.lease(task.publisher, REWRITING), task.store.lease(task.publisher, ARCHIVING):
        if not (position := task.store.head(task.publisher).deleting):
            return
        removals.keep()
        task.progress(0.1, "emptying the archive")
        for archive in open_archives(task.store.settings):
            archive.drop(task.publisher, position)
            archive.purge()
        task.progress(0.6, "removing the models")
        task.outwait_other_jobs()
        ModelStore(task.store, task.publisher).drop_folder()
        task.progress(0.7, "emptying Redis")
        removals.drop_keys()
        rewrite_redis_files(task)
        removals.free_name()
