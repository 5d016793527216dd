"""The processes that make up a service. Each is `run(settings)` in its module."""

import importlib
import logging
import os

from scarec.settings import Settings

MODULES = {
    "redis": "scarec.launch.redis_server",
    "search": "scarec.launch.search_server",
    "stream": "scarec.stream.process",
    "archiver": "scarec.stream.archiver",
    "worker": "scarec.jobs.worker",
    "scheduler": "scarec.jobs.scheduler",
    "feeds": "scarec.jobs.feeds",
    "reports": "scarec.jobs.reports",
    "api": "scarec.launch.uwsgi_server",
    "nginx": "scarec.launch.nginx",
}

_ARCHIVER_NICENESS = 10


def log_as(name: str) -> None:
    logging.basicConfig(format=f"%(asctime)s {name} %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")


def run(name: str, settings: Settings) -> None:
    log_as(name)
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    module = importlib.import_module(MODULES[name])
    if name == "archiver":
        os.nice(_ARCHIVER_NICENESS)
    module.run(settings)
