"""Jobs that must run under any clock: removals that are unfinished, and models that no longer fit."""

from itertools import product
from pkgutil import resolve_name

from scarec.jobs.queue import Jobs
from scarec.jobs.table import JOBS
from scarec.recommend.layouts import fits
from scarec.settings import Settings
from scarec.storage.models import ModelStore
from scarec.storage.store import Store
from scarec.times import MINUTE, parse_time, wall_clock

AFTER_FAILURE = 5 * MINUTE


def queue_unfinished_removals(settings: Settings) -> None:
    store, jobs = Store(settings), Jobs(settings)
    wanted = {name: resolve_name(kind.wanted) for name, kind in JOBS.items() if kind.wanted and not kind.every}
    for publisher, kind in product(store.publishers(), wanted):
        if wanted[kind](store, publisher):
            last = jobs.latest(publisher, kind)
            if last and last.status == "failed" and abs(wall_clock() - parse_time(last.ended_at or 0)) < AFTER_FAILURE:
                continue
            if last is None or last.ended:
                jobs.queue(publisher, kind)


def queue_unfit_models(settings: Settings) -> None:
    store, jobs = Store(settings), Jobs(settings)
    for publisher in store.publishers():
        for name, manifest in ModelStore(store, publisher).serving().items():
            if not fits(manifest):
                jobs.queue(publisher, "train", {"model": name})
