import pytest

from tests.launch.cluster import Cluster
from tests.servers import redis_server


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as cluster:
        cluster.start()
        yield cluster


@pytest.fixture(scope="module")
def stores(cluster):
    """The settings that all hosts of a service on the cluster share."""
    with redis_server() as queue_url:
        yield {"redis_url": cluster.url, "queue_url": queue_url, "secret": "shared by all hosts"}
