import socket
import uuid

import httpx
import pytest

from scarec.storage.archive.cluster import SearchSettings
from scarec.storage.archive.elastic import ElasticArchive
from scarec.storage.archive.embedded import EmbeddedArchive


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
