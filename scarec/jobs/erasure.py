"""Takes erased readers out of every store. One job serves all the erasures that are pending."""

import time
from datetime import timedelta
from typing import get_args

from msgspec import Struct

from scarec.jobs.export import remove_stale_exports
from scarec.jobs.queue import Job, Jobs, Lane, connect_queue, lane_queue
from scarec.jobs.task import Task
from scarec.settings import Settings
from scarec.storage.archive.opening import open_archives
from scarec.storage.connection import Redis
from scarec.storage.lease import REWRITING, lease
from scarec.storage.owners import lineage
from scarec.storage.reader_models import erase_from_models
from scarec.storage.redis_files import Forbidden, rewrite_files
from scarec.storage.tombstones import Tombstones

KIND = "erasure"
EVERY = timedelta(minutes=5)  # takes up what a failed job has left

_PATIENCE = 600  # seconds


class Outcome(Struct):
    readers: int  # with those who had been merged into them


def queue_erasure(jobs: Jobs, publisher: str) -> Job:
    return jobs.queue(publisher, KIND, retries=2)


def wanted(settings: Settings, client: Redis, publisher: str) -> bool:
    return Tombstones(client, settings, publisher).any_pending()


def run(task: Task) -> Outcome:
    """Each step can be repeated, and the tickets are closed last."""
    tombstones = task.log.tombstones(task.publisher)
    with lease(task.client, task.publisher, REWRITING):
        if not (pending := _with_former_ids(task)):
            return Outcome(0)
        erased = tombstones.positions(set(filter(None, pending.values())))
        task.progress(0.1, "rewriting the archive")
        for archive in open_archives(task.settings):
            if erased:
                archive.erase(task.publisher, erased, before=max(erased.values()))
            archive.purge()

        task.progress(0.7, "rewriting the models")
        _outwait_other_jobs(task)
        remove_stale_exports(task.settings)
        erase_from_models(task.settings, task.log, task.publisher)

        task.progress(0.8, "rewriting Redis's files")
        tombstones.blank(pending)
        task.log.drain(task.publisher, _PATIENCE)
        try:
            rewrite_files(task.client)
        except Forbidden as error:
            task.explain(f"Redis's own files hold the ids until its operator next rewrites them: {error}")
        tombstones.close(pending)
    return Outcome(len(erased))


def _with_former_ids(task: Task) -> dict[str, str]:
    """The pending tickets, once the archive has caught up with them and whoever was merged into them has one too."""
    while pending := task.log.tombstones(task.publisher).pending():
        task.wait_for_archive()
        users = set(filter(None, pending.values()))
        families = (lineage(archive, task.publisher, users)[0] for archive in open_archives(task.settings))
        if not (former := set[str]().union(*families) - users):
            break
        task.log.erase(task.publisher, sorted(former))
    return pending


def _outwait_other_jobs(task: Task) -> None:
    """A job on another worker may have exported the reader, and be about to store a model that names them."""
    jobs, client = Jobs(task.settings), connect_queue(task.settings)

    def running() -> set[str]:
        registries = [lane_queue(client, lane).started_job_registry for lane in get_args(Lane)]
        started = (jobs.get(id) for registry in registries for id in registry.get_job_ids(cleanup=True))
        return {job.id for job in started if job and job.publisher == task.publisher and job.kind != KIND}

    earlier = running()
    while earlier := earlier & running():
        time.sleep(0.5)
