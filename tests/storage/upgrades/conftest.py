"""What each release has left behind, written once by that release's own code."""

import shutil
import signal
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import pytest

from tests.servers import eventually
from tests.storage.upgrades.portal import BAD_RULE, NUMBERED, PLATFORM, PUBLISHERS, Portal
from tests.storage.upgrades.releases import RELEASES, ReleasedService


@dataclass(frozen=True)
class Written:
    portal: Portal
    folder: Path  # of a service that has stopped
    backup: Path | None
    settings: dict

    def copy(self, target, without=()):
        return shutil.copytree(self.folder, target, ignore=shutil.ignore_patterns("*.sock", *without))


def _write(commit, scratch, **settings):
    service = ReleasedService(commit, scratch / "data", admin_key="", workers=1, **settings)
    portal, backup = Portal(service), None if settings else scratch / "backup.zip"
    try:
        service.start()
        portal.use()
        erasure = portal.erase()
        if backup:  # on a search server it takes half a minute, so there the upgrade finds it unfinished
            assert service.ended(erasure)["status"] == "finished"
        portal.poison()
        for publisher in (*PUBLISHERS, PLATFORM, NUMBERED, BAD_RULE):
            service.export("nobody", publisher)
        eventually(lambda: service.get("/v1/stats/health", publisher="daily")["log_bytes"] == 0)

        followers = [service.child(name) for name in ("stream", "archiver")]
        for follower in followers:
            follower.suspend()
        portal.leave_in_the_log()
        if backup:
            done = service.command("backup", backup)
            assert done.returncode == 0, done.stderr
        service.process.send_signal(signal.SIGTERM)
        for follower in followers:
            follower.kill()
    finally:
        service.stop()
    return Written(portal, service.data_dir, backup, settings)


@pytest.fixture(scope="session", params=RELEASES)
def commit(request):
    return RELEASES[request.param]


@pytest.fixture(scope="session")
def embedded(commit, tmp_path_factory):
    return _write(commit, tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="session")
def on_search_server(commit, search_url, tmp_path_factory):
    prefix = f"released{uuid4().hex[:8]}"
    return _write(commit, tmp_path_factory.mktemp("released"), search_url=search_url, search_prefix=prefix)
