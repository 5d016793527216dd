"""Measures reading a log in each format, and importing it twice into a service of its own.

    python benchmarks/importing.py [LOG] [--reads N] [--read-only]

Run it from the clone. LOG is a Parquet file of impressions; with none, reads are made up. CPU seconds and memory are
those of `scarec import` alone: Redis, the stream process and the archiver show in the wall time.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.service import SCAREC, Service

# A process's peak memory starts at its parent's, so the parent has to be a small one.
_WATCH = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status != 0)"""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def write_made_up_log(path: Path, reads: int) -> Path:
    """Visits of four reads, of articles that are new and, often, of the topic that the reader likes."""
    random, number = np.random.default_rng(0), np.arange(reads)
    user = random.integers(1, reads // 8 + 2, reads // 4 + 1)[number // 4]
    article = 1000 + number // 100 - random.zipf(1.3, reads) % 500
    article -= np.where(random.random(reads) < 0.6, (article - user) % 8, 0)
    at = 1_700_000_000_000 + 2000 * (number // 4) + 60_000 * (number % 4)
    context = {"device": user % 3 + 1, "os": user % 7 + 1, "region": user % 28 + 1}
    pq.write_table(pa.table({"user": user, "article": article, "at": at, **context}), path)
    return path


def measure(*arguments: object, env: dict[str, str] | None = None) -> Usage:
    """Runs `scarec ARGUMENTS`."""
    started = time.perf_counter()
    argv = [sys.executable, "-Sc", _WATCH, *SCAREC, *map(str, arguments)]
    done = subprocess.run(argv, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"scarec {arguments[0]} failed: {done.stderr}")
    cpu, kilobytes = map(float, done.stdout.split()[-2:])
    return Usage(time.perf_counter() - started, cpu, kilobytes / 1024)


def show(name: str, *arguments: object) -> None:
    wall, cpu, megabytes = measure("import", *arguments)
    print(f"{name:16} {wall:6.1f} s  {cpu:6.1f} CPU s  {megabytes:5.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("log", type=Path, nargs="?")
    parser.add_argument("--reads", type=int, default=1_500_000)
    parser.add_argument("--read-only", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log = arguments.log or write_made_up_log(Path(folder, "reads.parquet"), arguments.reads)
        show("read Parquet", log, "--dry-run")
        for name, suffix in (("CSV", "csv"), ("NDJSON", "json")):
            copy = Path(folder, f"reads.{suffix}")
            duckdb.execute(f"COPY (FROM read_parquet(?)) TO '{copy}'", [str(log)])
            show(f"read {name}", copy, "--dry-run")
        if not arguments.read_only:
            service = Service(Path(folder, "data"), clock="events")
            try:
                show("import", log, "--data-dir", service.start().data_dir)
                show("import again", log, "--data-dir", service.data_dir)
            finally:
                service.stop()


if __name__ == "__main__":
    main()
