import socket
import uuid

import httpx
import pytest

from scarec.settings import Settings
from scarec.settings.sections import SearchSettings
from scarec.storage.archive.elastic import ElasticArchive
from scarec.storage.archive.embedded import EmbeddedArchive
from tests.archive.site import Site
from tests.servers import redis_server


@pytest.fixture
def embedded(tmp_path):
    return EmbeddedArchive(tmp_path / "an [odd] *folder*")


@pytest.fixture
def prefix(search_url):
    name = f"test-{uuid.uuid4().hex}"
    yield name
    for index in httpx.get(f"{search_url}/{name}-*/_alias").json():
        httpx.delete(f"{search_url}/{index}")


@pytest.fixture
def elastic(search_url, prefix):
    return ElasticArchive(search_url, SearchSettings(prefix=prefix))


@pytest.fixture
def dead_url():
    """A port of our own that refuses every connection."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture(scope="session")
def own_redis_url():
    """An archiver process takes every publisher's log, so it must not run on a Redis that other tests use."""
    with redis_server() as url:
        yield url


@pytest.fixture
def site(own_redis_url, tmp_path, publisher):
    return Site(Settings(tmp_path, redis_url=own_redis_url, clock="events"), publisher)
