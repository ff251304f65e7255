import pytest

from support.group import await_peers
from support.redis import RedisServer


@pytest.fixture
def server(tmp_path):
    with RedisServer(tmp_path) as running:
        yield running


@pytest.fixture
def join(start, server):
    """Starts one more host of the group."""
    return lambda **settings: start(**{"redis": server.url, "workers": 1} | settings)


@pytest.fixture
def hosts(join):
    return await_peers([join() for _ in range(3)])


@pytest.fixture
def pair(join):
    return await_peers([join(), join()])
