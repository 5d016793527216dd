"""Fixtures that all tests share. Servers last for the session, and tests keep apart by publisher."""

from uuid import uuid4

import pytest

from scarec.launch import programs
from tests import servers


@pytest.fixture
def publisher():
    return f"site-{uuid4().hex[:12]}"


@pytest.fixture(scope="session")
def redis_url():
    """A Redis that no service uses."""
    with servers.redis_server() as url:
        yield url


@pytest.fixture(scope="session")
def search_url():
    with servers.search_server() as url:
        yield url


@pytest.fixture(scope="session")
def java_home():
    """The fetched JDK, which is also JAVA_HOME from here on."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_HOME", str(programs.java_home()))
        yield programs.java_home()
