"""Fixtures that all tests share. Servers last for the session, and tests keep apart by publisher."""

from contextlib import ExitStack, contextmanager
from uuid import uuid4

import pytest

from scarec.launch import programs
from tests import servers
from tests.servers import PROGRAMS
from tests.service import Service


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
        patch.setenv("JAVA_HOME", str(programs.java_home(PROGRAMS)))
        yield programs.java_home(PROGRAMS)


@contextmanager
def _services(tmp_path_factory):
    with ExitStack() as stack:

        def start(*options, data_dir=None, **settings):
            service = Service(data_dir or tmp_path_factory.mktemp("service"), *options, **settings)
            stack.callback(service.stop)
            return service.start()

        yield start


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with _services(tmp_path_factory) as start:
        yield start()


@pytest.fixture(scope="session")
def events_service(tmp_path_factory):
    with _services(tmp_path_factory) as start:
        yield start(clock="events")


@pytest.fixture
def start_service(tmp_path_factory):
    """Starts a service for this test alone: `start_service("--full", clock="events")`."""
    with _services(tmp_path_factory) as start:
        yield start


@pytest.fixture(scope="module")
def start_module_service(tmp_path_factory):
    """Like `start_service`, for fixtures that a module's tests share."""
    with _services(tmp_path_factory) as start:
        yield start
