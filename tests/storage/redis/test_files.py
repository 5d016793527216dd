from pathlib import Path

import pytest

from scarec.records import Impression
from scarec.storage.redis.connection import connect
from scarec.storage.redis.files import Forbidden, rewrite_files
from tests.servers import redis_server
from tests.traces import files_holding, keys_holding

READER = "Zq8xV3kW7mJ2pY9n"


@pytest.fixture
def client():
    with redis_server() as url:
        yield connect(url)


def test_both_kinds_of_file_are_rewritten(client):
    client.config_set("save", "3600 1")
    client.set("reader", READER)
    client.save()
    folder = Path(client.config_get("dir")["dir"])
    assert {path.suffix for path in files_holding(READER, folder)} == {".aof", ".rdb"}
    client.delete("reader")
    rewrite_files(client)
    assert files_holding(READER, folder) == []


def test_a_redis_that_forbids_it_is_told_from_one_that_fails(client):
    client.execute_command("ACL", "SETUSER", "default", "-bgrewriteaof")
    with pytest.raises(Forbidden):
        rewrite_files(client)


def test_a_log_that_is_never_empty_keeps_no_bytes_from_before_an_erasure(site):
    client = site.store.client
    client.config_set("rdbcompression", "no")
    site.store.log.append(site.publisher, [Impression("a", READER)])
    site.store.log.erase(site.publisher, [READER])
    site.fold()
    erasure = site.store.log.read(site.publisher, 0)[-1]
    site.store.log.append(site.publisher, [Impression("a", "bob")])
    site.store.followers.mark_archived(site.publisher, erasure)
    assert [name.rpartition(b":")[2] for name in keys_holding(READER, client)] == [b"erasing"]
