import pytest

from scarec.records import Impression
from scarec.settings import Settings
from scarec.signals.text.analysis import Analyser
from scarec.storage.redis import keys
from scarec.storage.redis.connection import connect
from scarec.storage.snapshots.replica import Replica
from scarec.storage.store import Store
from scarec.stream.folding import Folding
from scarec.times import DAY, HOUR


@pytest.mark.slow
@pytest.mark.parametrize(("reads", "gap"), [(100, 2 * HOUR), (600, 1)])
def test_a_quiet_publisher_gets_a_base_that_spares_a_new_worker_most_deltas(redis_url, tmp_path, publisher, reads, gap):
    settings, client = Settings(data_dir=tmp_path, redis_url=redis_url, clock="events"), connect(redis_url)
    store = Store(settings)
    for number in range(reads):
        if number % 10 == 0:  # a restart must not make the base look new
            folder = Folding(store, publisher, Analyser(None))
        store.log.append(publisher, [Impression("a", at=10_000 * DAY + number * gap)])
        folder.fold()

    base = client.hget(keys.CHECKPOINT.of(publisher), "position").decode()
    assert len(client.xrange(keys.DELTAS.of(publisher), f"({base}")) < reads / 2
    replica = Replica(store, publisher)
    replica.catch_up(None)
    assert (replica.position, replica.snapshot.signals.clock) == (folder.position, store.head(publisher).clock)
