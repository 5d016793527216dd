"""Fetches the programs that ScaRec starts from conda-forge, once for each user."""

import fcntl
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

from scarec.settings import SettingsError, from_environment

Program = Literal["redis", "nginx", "java", "search"]

PACKAGES: dict[Program, tuple[str, ...]] = {
    "redis": ("redis-server=8",),
    "nginx": ("nginx=1",),
    "java": ("openjdk=21",),
    "search": ("opensearch=3.5", "openjdk=21"),
}


@dataclass(frozen=True)
class ProgramSettings:
    dir: Path = field(default_factory=lambda: user_cache_path("scarec") / "programs")
    channel: str = "conda-forge"  # or the URL of a mirror


def fetch(program: Program) -> Path:
    """The folder that the program is installed in. Processes that ask together share one download."""
    settings, packages = from_environment(ProgramSettings, "programs"), PACKAGES[program]
    prefix = settings.dir / packages[0].replace("=", "-")
    complete = prefix / ".complete"
    if not complete.exists():
        prefix.mkdir(parents=True, exist_ok=True)
        with (settings.dir / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                print(f"Fetching {' and '.join(packages)} from {settings.channel} into {prefix}", file=sys.stderr)
                _download(packages, prefix, settings.channel)
                complete.touch()
    return prefix


def _download(packages: tuple[str, ...], prefix: Path, channel: str) -> None:
    command = sys.executable, "-P", "-m", "scarec.launch.download", channel, str(prefix), *packages
    if (done := subprocess.run(command, stdout=subprocess.PIPE, text=True)).returncode:
        remedy = "SCAREC_PROGRAMS_CHANNEL can name a mirror of conda-forge."
        raise SettingsError(f"Could not fetch {packages[0]}: {done.stdout}{remedy}")


def java_home() -> Path:
    return fetch("java") / "lib" / "jvm"
