from multiprocessing import get_context

from scarec.storage.redis.connection import connect
from scarec.storage.redis.direct import DirectRedis


def test_a_read_outlives_a_connection_that_redis_has_closed(redis_url, publisher):
    direct, other = connect(redis_url, single=DirectRedis), connect(redis_url)
    other.set(publisher, "value")
    before = {client["id"] for client in other.client_list()}
    assert direct.execute_command("MGET", publisher, "missing") == [b"value", None]
    [held] = [c["id"] for c in other.client_list() if c["id"] not in before and c["cmd"] == "mget"]
    other.client_kill_filter(_id=held)
    assert direct.execute_command("MGET", publisher) == [b"value"]


def test_a_write_is_not_sent_on_a_connection_that_redis_has_closed(redis_url, publisher):
    direct, other = connect(redis_url, single=DirectRedis), connect(redis_url)
    count = other.script_load("return redis.call('INCR', KEYS[1])")
    before = {client["id"] for client in other.client_list()}
    assert direct.execute_command("EVALSHA", count, 1, publisher) == 1
    [held] = [c["id"] for c in other.client_list() if c["id"] not in before and c["cmd"] == "evalsha"]
    other.client_kill_filter(_id=held)
    assert direct.execute_command("EVALSHA", count, 1, publisher) == 2


def test_a_forked_worker_does_not_share_its_parents_connection(redis_url):
    direct, other = connect(redis_url, single=DirectRedis), connect(redis_url)
    direct.execute_command("MGET", "any")
    before = other.info("stats")["total_connections_received"]
    child = get_context("fork").Process(target=direct.execute_command, args=("MGET", "any"))
    child.start()
    child.join()
    assert direct.execute_command("MGET", "any") == [None]
    assert (child.exitcode, other.info("stats")["total_connections_received"]) == (0, before + 1)
