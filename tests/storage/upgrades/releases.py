"""The released versions of ScaRec, taken from the repository's history and run on today's packages."""

import subprocess
import sys
import tempfile
from compileall import compile_dir
from contextlib import chdir, suppress
from pathlib import Path

from platformdirs import user_cache_path

from tests.servers import environment
from tests.service import Service

RELEASES = {  # each must open in today's code
    "0.1.0": "7900b09",
}

_REPOSITORY = Path(__file__).parents[3]
_SCAREC = [sys.executable, "-P", "-m", "scarec"]  # without -P, the working folder's code would win


def checkout(commit):
    """A folder with the commit's package. It is kept between runs, as are the kernels that are compiled from it."""
    packed = subprocess.run(["git", "archive", commit, "scarec"], cwd=_REPOSITORY, capture_output=True)
    assert not packed.returncode, f"These tests need the commit {commit}: `git fetch --unshallow`. {packed.stderr}"
    folder = user_cache_path("scarec") / "releases" / commit
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (draft := Path(scratch, commit)).mkdir()
            subprocess.run(["tar", "-x", "-C", draft], input=packed.stdout, check=True)
            compile_dir(draft, quiet=1, ddir=str(folder))  # once, for all its processes
            with suppress(OSError):  # another run got there first
                draft.rename(folder)
    return folder


class ReleasedService(Service):
    def __init__(self, commit, data_dir, **settings):
        super().__init__(data_dir, **settings)
        self._folder = folder = checkout(commit)
        self._path = {"PYTHONPATH": str(folder)}
        self.argv, self.environment = [*_SCAREC, "serve"], self.environment | self._path
        where = [sys.executable, "-P", "-c", "import scarec; print(scarec.__file__)"]
        assert subprocess.check_output(where, env=self.environment, text=True).startswith(str(folder))

    def start(self):
        with chdir(self._folder):  # uWSGI imports from the working folder, even with -P
            return super().start()

    def command(self, *arguments):
        variables = environment(data_dir=self.data_dir) | self._path
        return subprocess.run([*_SCAREC, *map(str, arguments)], env=variables, capture_output=True, text=True)
