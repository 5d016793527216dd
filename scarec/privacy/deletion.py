"""Takes a deleted publisher out of every store."""

from scarec.jobs.export import remove_stale_exports
from scarec.jobs.queue import Job, Jobs
from scarec.jobs.task import Task
from scarec.storage.archive.opening import open_archives
from scarec.storage.models import ModelStore
from scarec.storage.redis.lease import ARCHIVING, REWRITING, lease
from scarec.storage.removals.removals import Removals

KIND = "deletion"


def queue_deletion(jobs: Jobs, publisher: str) -> Job:
    return jobs.queue(publisher, KIND, retries=2)


def run(task: Task) -> None:
    """Each step can be repeated, and the name is freed last."""
    removals = Removals(task.log, task.publisher)
    with lease(task.client, task.publisher, REWRITING), lease(task.client, task.publisher, ARCHIVING):
        if not (position := task.log.head(task.publisher).deleting):
            return
        removals.keep()
        task.progress(0.1, "emptying the archive")
        for archive in open_archives(task.settings):
            archive.drop(task.publisher, position)
            archive.purge()
        task.progress(0.6, "removing the models")
        task.outwait_other_jobs()
        remove_stale_exports(task.settings)
        ModelStore(task.settings, task.client, task.publisher).drop_folder()
        task.progress(0.7, "emptying Redis")
        removals.drop_keys()
        task.rewrite_redis_files()
        removals.free_name()
