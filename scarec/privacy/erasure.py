"""Takes erased readers out of every store. One job serves all the erasures that are pending."""

from msgspec import Struct

from scarec.jobs.export import remove_stale_exports
from scarec.jobs.queue import Job, Jobs
from scarec.jobs.task import Task
from scarec.privacy.models import erase_from_models
from scarec.privacy.rows import ReaderRows, erased_among_all
from scarec.storage.archive.opening import open_archives
from scarec.storage.log.aside import Aside
from scarec.storage.redis.lease import REWRITING, lease
from scarec.storage.removals.removals import Removals

KIND = "erasure"

_PATIENCE = 600  # seconds


class Outcome(Struct):
    readers: int  # with those who had been merged into them


def queue_erasure(jobs: Jobs, publisher: str) -> Job:
    return jobs.queue(publisher, KIND, retries=2)


def run(task: Task) -> Outcome:
    """Each step can be repeated, and the tickets are closed last."""
    tombstones = task.log.tombstones(task.publisher)
    with lease(task.client, task.publisher, REWRITING):
        if outdated := tombstones.under_another_secret():
            task.log.erase(task.publisher, sorted(set(outdated.values())))
            tombstones.close(outdated)
        if not (pending := tombstones.pending()):
            return Outcome(0)
        task.wait_for_archive()
        task.progress(0.1, "rewriting the archive")
        users = _erase_rows(task, pending)
        Aside(task.client, task.publisher).forget(users)
        Removals(task.log, task.publisher).keep()

        task.progress(0.7, "rewriting the models")
        task.outwait_other_jobs()
        remove_stale_exports(task.settings)
        erase_from_models(task.settings, task.log, task.publisher, users)

        task.progress(0.8, "rewriting Redis's files")
        tombstones.blank(pending)
        task.log.drain(task.publisher, _PATIENCE)
        task.rewrite_redis_files()
        tombstones.close(pending)
    return Outcome(len(users))


def _erase_rows(task: Task, pending: dict[str, str]) -> set[str]:
    """Returns the ids that may have had any. Adds tickets for them, by which a second attempt would know them."""
    tombstones, users = task.log.tombstones(task.publisher), set(filter(None, pending.values()))
    for archive in open_archives(task.settings):
        if any(map(tombstones.is_nameless, pending)):
            users |= erased_among_all(task.log, archive, task.publisher)
        rows = ReaderRows(task.log, archive, task.publisher, users)
        pending |= tombstones.reopen(rows.family.difference(pending.values()))
        users |= rows.family
        rows.bar_former_ids()
        rows.erase()
        archive.purge()
    return users
