"""A wall clock that a test can set, for a service and all its processes, by way of libfaketime."""

import subprocess
import sys
import time

from platformdirs import user_cache_path

from scarec.storage.redis.connection import connect
from tests.servers import PROGRAMS, eventually

# libfaketime shifts the deadline of Python's sleep although it is monotonic. A wait with no deadline is left alone.
_SITECUSTOMIZE = """\
import select, time
time.sleep = lambda seconds: select.select([], [], [], seconds) and None
"""


def _library():
    prefix = user_cache_path("scarec") / "libfaketime" / "0.9.8"
    if not (complete := prefix / ".complete").exists():
        channel = PROGRAMS.channel
        download = [sys.executable, "-m", "scarec.launch.download", channel, prefix, f"libfaketime={prefix.name}"]
        subprocess.run(download, check=True)
        complete.touch()
    return prefix / "lib" / "faketime" / "libfaketime.so.1"


class WrongClock:
    """The monotonic clock and the times of files stay as they are."""

    def __init__(self, folder, service):
        self._file, self._service = folder / "offset", service
        self._file.write_text("+0")
        (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        service.environment |= {
            "LD_PRELOAD": str(_library()),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_CACHE_DURATION": "0",  # until the second is over
            "DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
            "PYTHONPATH": ":".join(filter(None, [str(folder), service.environment.get("PYTHONPATH")])),
        }

    def set(self, days_ahead):
        """Returns once Redis shows the new time. Each process takes it up as the same second begins."""
        (draft := self._file.with_suffix(".new")).write_text(f"+{days_ahead}d")
        draft.replace(self._file)
        with connect(self._service.redis_url) as client:
            eventually(lambda: round((client.time()[0] - time.time()) / 86_400) == days_ahead)
