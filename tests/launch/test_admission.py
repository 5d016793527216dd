"""Processes and commands that must not work on a service's data."""

import shutil
import stat
import subprocess

import pytest

from scarec.records import Impression
from scarec.settings import Settings
from scarec.storage.store import Store
from tests.servers import environment, eventually, redis_server, running
from tests.service import SCAREC, Service


@pytest.fixture(scope="module")
def outside():
    with redis_server() as url:
        yield url


@pytest.fixture(scope="module")
def service(start_module_service, outside):
    service = start_module_service(redis_url=outside, workers=1)
    service.post("impressions", {"user": "ann", "article": "a"})
    service.export("ann", "default")  # which waits for the archiver
    yield service
    service.stop()


def refusal(*arguments, **settings):
    done = subprocess.run(
        [*SCAREC, *arguments], env=environment(**settings), capture_output=True, text=True, timeout=90
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def copy_of(service, tmp_path):
    return shutil.copytree(service.data_dir, tmp_path / "copy", ignore=shutil.ignore_patterns("*.sock"))


@pytest.mark.parametrize("name", ["worker", "api", "archiver", "stream"])
def test_a_process_with_another_secret_refuses_to_start(service, outside, name):
    assert "same SCAREC_SECRET" in refusal("run", name, data_dir=service.data_dir, redis_url=outside, secret="x" * 16)


def test_a_worker_does_not_make_up_a_secret_of_its_own(service, outside, tmp_path):
    assert "secret.key is not the one" in refusal("run", "worker", data_dir=tmp_path, redis_url=outside)


@pytest.mark.parametrize("is_copy", [False, True])
def test_a_second_embedded_archive_on_one_redis_is_refused(service, outside, tmp_path, is_copy):
    folder, secret = copy_of(service, tmp_path) if is_copy else tmp_path, (service.data_dir / "secret.key").read_text()
    settings = {"data_dir": folder, "redis_url": outside, "secret": secret.strip(), "port": Service(folder).port}
    assert "two would split it" in refusal("serve", **settings)


def test_a_copy_of_a_data_folder_does_not_lead_to_the_originals_service(service, tmp_path):
    copy = copy_of(service, tmp_path)
    assert f"running in {copy}?" in refusal("backup", tmp_path / "backup.zip", "--data-dir", copy)


def test_no_call_waits_for_a_stream_process_that_is_not_alive(service):
    (stream := service.child("stream")).suspend()
    try:
        assert service.http.delete("/v1/articles/a").status_code == 204
        assert service.http.delete("/v1/users/bob").status_code == 202
        for answer in (service.http.post("/v1/sync"), service.http.get("/v1/articles/a")):
            assert answer.status_code == 503 and "no `stream` process is running" in answer.text
        assert "No `stream` process is running" in service.http.get("/v1/stats/health").text
    finally:
        stream.resume()
    eventually(lambda: service.http.post("/v1/sync").is_success)


def test_a_process_that_is_run_by_itself_keeps_its_files_from_other_users(tmp_path):
    (models := tmp_path / "ml_models").mkdir(0o755)
    with redis_server() as url, running("archiver", data_dir=tmp_path, redis_url=url):
        Store(Settings(tmp_path, redis_url=url)).log.append("default", [Impression("a", "ann")])
        eventually(lambda: list(tmp_path.glob("archive/*/*/*/manifest.json")))
        assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (models, *tmp_path.rglob("*"))} == {0}
