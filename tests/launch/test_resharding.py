"""Slots of a Redis Cluster move while readers read."""

from functools import partial

import pytest

from scarec.storage.redis import keys
from tests.launch.traffic import Visits


@pytest.fixture(scope="module")
def service(stores, start_module_service):
    service = start_module_service(workers=1, archiver_every="200ms", **stores)
    yield service
    service.stop()


@pytest.fixture
def visits(service, publisher):
    """Of a publisher that has had an erasure, whose writes therefore look at more keys."""
    visits = Visits(service, publisher)
    service.post("impressions", {"user": "erased", "article": "not listed"}, publisher)
    erasure = service.http.delete("/v1/users/erased", params={"publisher": publisher}).json()
    assert service.ended(erasure)["status"] == "finished"
    return visits


def move_slowly(cluster, slot, target, visits, order=sorted):
    """Holds the slot half moved before each kind of key, and once they have all gone."""
    kinds = set()

    def hold(name):
        if (kind := name and tuple(name.split(b":")[:3])) not in kinds:
            kinds.add(kind)
            visits.tries(6)

    cluster.move(slot, target, order, hold)
    visits.flows()


def assert_nothing_lost(visits):
    assert set(visits.statuses) <= {202, 503}, visits.service.log
    assert {200} <= set(visits.list_statuses) <= {200, 503}, visits.service.log
    visits.assert_counted_once()
    visits.assert_remembered_once()


def test_moving_a_publishers_slot_there_and_back_loses_and_doubles_nothing(cluster, visits):
    home = cluster.owner_of(slot := cluster.slot_of(keys.Key("", "", "").of(visits.publisher)))
    with visits:
        move_slowly(cluster, slot, next(node for node in cluster.nodes if node is not home), visits)
        # Backwards, so that any two keys have been apart in both ways.
        move_slowly(cluster, slot, home, visits, partial(sorted, reverse=True))
    assert_nothing_lost(visits)


def test_moving_all_data_onto_a_node_that_the_service_has_never_seen_loses_and_doubles_nothing(cluster, visits):
    own = cluster.slot_of(keys.Key("", "", "").of(visits.publisher))
    with visits:
        empty = cluster.add_empty_node()
        move_slowly(cluster, own, empty, visits)
        names = [name for node in cluster.nodes if node is not empty for name in node.client.keys()]  # noqa: SIM118
        for slot in sorted(set(map(cluster.slot_of, names))):
            cluster.move(slot, empty, before_each=lambda name: name or visits.tries(6))
    assert_nothing_lost(visits)
