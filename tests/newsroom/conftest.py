import pytest

from tests.newsroom.feed_server import feed_server
from tests.newsroom.newsdesk import Desk


@pytest.fixture
def portal():
    with feed_server() as server:
        yield server


@pytest.fixture
def desk(service, publisher):
    desk = Desk(service, publisher)
    desk.publish("abcdefgh")
    return desk
