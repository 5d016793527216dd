import multiprocessing
import os
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from scarec.settings import SettingsError
from scarec.storage.archive.archive import ArchiveUnavailable
from scarec.storage.archive.embedded import EmbeddedArchive
from scarec.storage.archive.parquet import regrouped
from scarec.storage.archive.parts import FAN_IN
from tests.storage.archive.rows import erase, reads, stored


def files(folder):
    return list(folder.rglob("*.parquet"))


def test_small_appends_are_merged_into_few_files(embedded, tmp_path):
    for n in range(FAN_IN**2 + 1):
        embedded.append("p", "impressions", reads(2, 2 * n))
    assert len(files(tmp_path)) == 2
    assert stored(embedded, "p") == reads(2 * (FAN_IN**2 + 1)).to_pylist()


def test_a_scan_under_way_is_not_disturbed_by_rewrites(embedded):
    for n in range(FAN_IN - 1):
        embedded.append("p", "impressions", reads(5, 5 * n))
    scan = embedded.scan("p", "impressions")
    first = next(scan)
    embedded.append("p", "impressions", reads(5, 100))
    erase(embedded, "p", ["u0"])
    assert pa.Table.from_batches([first, *scan]).equals(reads(5 * (FAN_IN - 1)))


class Crash(BaseException):
    pass


@pytest.mark.parametrize("step", range(6))
def test_a_crash_at_any_step_loses_and_doubles_nothing(embedded, tmp_path, monkeypatch, step):
    """An append that compacts syncs six times."""
    for n in range(FAN_IN - 1):
        embedded.append("p", "impressions", reads(5, 5 * n))
    syncs = iter(range(100))

    def sync(descriptor):
        if next(syncs) == step:
            raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(os, "fsync", sync)
        embedded.append("p", "impressions", reads(5, 35))
    embedded.append("p", "impressions", reads(8, 35))
    assert stored(embedded, "p") == reads(43).to_pylist()
    erase(embedded, "p", ["u0"])
    assert all("u0" not in pq.read_table(file)["user"].to_pylist() for file in files(tmp_path))


def append_slowly(folder):
    for n in range(100):
        EmbeddedArchive(folder).append("p", "impressions", reads(5, 5 * n))
        time.sleep(0.002)


@pytest.mark.slow
def test_another_process_can_read_and_erase_during_appends(tmp_path):
    archive = EmbeddedArchive(tmp_path)
    writer = multiprocessing.get_context("spawn").Process(target=append_slowly, args=[tmp_path])
    writer.start()
    while writer.is_alive():
        erase(archive, "p", ["u0"])
        others = [row["article"] for row in stored(archive, "p", users=["u1"])]
        assert others == [f"a{5 * n + 1}" for n in range(len(others))]
    erase(archive, "p", ["u0"])
    assert writer.exitcode == 0
    assert stored(archive, "p") == [row for row in reads(500).to_pylist() if row["user"] != "u0"]


def test_folders_differ_even_where_the_file_system_ignores_case(tmp_path):
    for publisher in ("News", "news"):
        EmbeddedArchive(tmp_path).append(publisher, "impressions", reads(1))
    assert len({str(file.parent).lower() for file in files(tmp_path)}) == 2


def test_an_archive_of_another_format_is_refused(tmp_path):
    (tmp_path / "v2").mkdir()
    with pytest.raises(SettingsError, match="another format"):
        EmbeddedArchive(tmp_path)


def test_a_folder_that_cannot_be_written_is_reported(tmp_path):
    (tmp_path / "archive").touch()
    with pytest.raises(ArchiveUnavailable, match="archive"):
        EmbeddedArchive(tmp_path / "archive").append("p", "impressions", reads(1))


def test_regrouping_bounds_the_size_and_keeps_the_rows():
    given = reads(1000)
    groups = list(regrouped([*given[:900].to_batches(), *given[900:].to_batches(3)], 4000))
    assert all(group.nbytes < 4400 for group in groups) and len(groups) < given.nbytes / 2000
    assert pa.concat_tables(groups).equals(given)
