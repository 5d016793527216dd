"""Jobs that must run under any clock: removals that are unfinished, and models that no longer fit."""

from scarec.jobs import deletion, erasure
from scarec.jobs.queue import Jobs
from scarec.recommend.layouts import fits
from scarec.settings import Settings
from scarec.storage.log.log import Log
from scarec.storage.models import ModelStore
from scarec.storage.redis.connection import connect
from scarec.times import MINUTE, parse_time, wall_clock

AFTER_FAILURE = 5 * MINUTE


def queue_unfinished_removals(settings: Settings) -> None:
    log, jobs = Log(connect(settings.redis_url), settings), Jobs(settings)
    for publisher, head in log.heads(log.publishers()).items():
        if head.deleting or log.tombstones(publisher).any_pending():
            kind = deletion.KIND if head.deleting else erasure.KIND
            last = jobs.latest(publisher, kind)
            if last and last.status == "failed" and abs(wall_clock() - parse_time(last.ended_at or 0)) < AFTER_FAILURE:
                continue
            if last is None or last.ended:
                jobs.queue(publisher, kind, retries=2)


def queue_unfit_models(settings: Settings) -> None:
    log, jobs = Log(connect(settings.redis_url), settings), Jobs(settings)
    for publisher in log.publishers():
        for name, manifest in ModelStore(settings, log.client, publisher).serving().items():
            if not fits(manifest):
                jobs.queue(publisher, "train", {"model": name})
