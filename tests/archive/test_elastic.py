import os
import subprocess
import sys
from pathlib import Path

import httpx
import pyarrow as pa
import pytest

from scarec.settings import Settings, SettingsError
from scarec.storage.archive.base import ArchiveUnavailable
from scarec.storage.archive.cluster import SearchSettings
from scarec.storage.archive.elastic import ElasticArchive
from scarec.storage.archive.moving import copy_rows
from scarec.storage.archive.opening import open_archive
from scarec.storage.archive.tables import SCHEMAS
from scarec.times import DAY
from tests.archive.rows import NOON, reads, rows, stored
from tests.archive.traces import files_holding


def indices(search_url, prefix):
    return sorted(name.removeprefix(prefix) for name in httpx.get(f"{search_url}/{prefix}-*/_alias").json())


def test_traffic_is_partitioned_by_day_and_old_days_are_dropped_whole(elastic, search_url, prefix):
    elastic.append("p", "impressions", pa.concat_tables(reads(2, arrived=NOON + n * DAY) for n in range(2)))
    assert indices(search_url, prefix) == ["-v1-impressions-2027-01-15", "-v1-impressions-2027-01-16"]
    elastic.expire(None, NOON + DAY)
    assert indices(search_url, prefix) == ["-v1-impressions-2027-01-16"]


def test_shorter_partitions_do_not_drop_a_long_one_early(elastic, search_url, prefix):
    monthly = ElasticArchive(search_url, SearchSettings(prefix=prefix, partition_days=30))
    monthly.append("p", "impressions", reads(2))
    elastic.expire(None, NOON)
    assert len(stored(elastic, "p")) == 2


def test_a_refused_row_is_an_error(elastic, search_url, prefix):
    elastic.append("p", "impressions", reads(1))
    httpx.put(f"{search_url}/{prefix}-*/_settings", json={"index.blocks.write": True}).raise_for_status()
    with pytest.raises(ArchiveUnavailable, match="refused a row"):
        elastic.append("p", "impressions", reads(1, 1))


def test_a_node_that_is_down_is_passed_over(search_url, prefix, dead_url):
    archive = ElasticArchive(f"{dead_url}, {search_url}", SearchSettings(prefix=prefix))
    archive.append("p", "impressions", reads(3))
    assert len(stored(archive, "p")) == 3


def test_a_server_that_is_down_is_reported_without_its_password(dead_url):
    archive = open_archive(Settings(search_url=dead_url.replace("//", "//me:hunter2@")))
    with pytest.raises(ArchiveUnavailable, match="does not answer") as caught:
        archive.publishers()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "settings", "problem"),
    [
        ("me:hunter2@localhost", {}, "expected URLs"),
        ("http://localhost:9200", {"ca_file": Path("ca.pem")}, "needs an https"),
        ("https://localhost:9200", {"ca_file": Path("missing.pem")}, "no certificate or key at missing.pem"),
    ],
)
def test_wrong_settings_are_named(url, settings, problem):
    with pytest.raises(SettingsError, match=problem) as caught:
        ElasticArchive(url, SearchSettings(**settings))
    assert "hunter2" not in str(caught.value)


def test_copying_twice_gives_one_copy(embedded, elastic):
    embedded.append("p", "impressions", reads(7))
    embedded.append("p", "documents", rows("documents", {"kind": "rule", "id": "r", "body": "{}"}))
    assert sum(copy_rows(embedded, elastic, "p")) == sum(copy_rows(embedded, elastic, "p")) == 8
    assert all(stored(elastic, "p", table) == stored(embedded, "p", table) for table in SCHEMAS)


def test_the_script_creates_indices_with_strict_mappings(search_url, prefix):
    script = Path(__file__).parents[2] / "scripts" / "create_es_indices.py"
    environment = {**os.environ, "SCAREC_SEARCH_URL": search_url, "SCAREC_SEARCH_PREFIX": prefix}
    made = subprocess.run([sys.executable, script], env=environment, check=True, capture_output=True, text=True)
    mappings = httpx.get(f"{search_url}/{prefix}-*/_mapping").json()
    assert sorted(mappings) == sorted(made.stdout.split()) and len(mappings) == len(SCHEMAS)
    assert {index["mappings"]["dynamic"] for index in mappings.values()} == {"strict"}


def test_purging_takes_an_erased_reader_off_the_servers_disk(elastic, search_url):
    reader = "Zq8xV3kW7mJ2pY9n"
    elastic.append("p", "impressions", pa.concat_tables([reads(50), rows("impressions", {"user": reader}, first=50)]))
    (node,) = httpx.get(f"{search_url}/_nodes/stats/fs").json()["nodes"].values()
    folder = Path(node["fs"]["data"][0]["path"])
    httpx.post(f"{search_url}/_flush", timeout=60)
    assert files_holding(reader, folder)
    elastic.erase("p", [reader])
    elastic.purge()
    assert not files_holding(reader, folder)
    assert len(stored(elastic, "p")) == 50
