"""Exports the archive for a job."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from scarec.jobs.queue import Jobs
from scarec.settings import Settings, from_environment


@dataclass(frozen=True)
class ExportSettings:
    dir: Path | None = None  # Spark's executors must see it under the same path


def exports_folder(settings: Settings) -> Path:
    return from_environment(ExportSettings, "export").dir or settings.data_dir / "exports"


def remove_stale_exports(settings: Settings) -> None:
    """A killed job leaves its export behind, and that holds reader ids."""
    for folder in exports_folder(settings).glob("job-*"):
        job = Jobs(settings).get(folder.name.split("-")[1])
        if job is None or job.status != "running":
            shutil.rmtree(folder, ignore_errors=True)
