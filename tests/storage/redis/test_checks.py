import subprocess
from contextlib import ExitStack

import pytest

from scarec.launch import programs
from scarec.launch.children import free_port
from scarec.settings import SettingsError
from scarec.storage.redis.checks import problems, require_fit
from scarec.storage.redis.connection import connect
from tests.servers import PROGRAMS, eventually

HOSTED = ("--rename-command", "CONFIG", "")


@pytest.fixture
def start(tmp_path_factory, monkeypatch):
    """Starts a server as an operator would, and returns its address."""
    with ExitStack() as stack:

        def start(*options, package=programs.PACKAGES["redis"][0]):
            monkeypatch.setitem(programs.PACKAGES, "redis", (package,))
            port, program = free_port(), programs.fetch("redis", PROGRAMS) / "bin" / package.partition("=")[0]
            command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", *options]
            server = subprocess.Popen(command, cwd=tmp_path_factory.mktemp("redis"), stdout=subprocess.DEVNULL)
            stack.enter_context(server)
            stack.callback(server.kill)
            eventually(connect(f"redis://127.0.0.1:{port}").ping)
            return f"127.0.0.1:{port}"

        yield start


def test_own_redis_is_fit_and_has_no_problems(redis_url):
    require_fit(connect(redis_url))
    assert problems(connect(redis_url)) == []


def test_redis_6_is_refused_with_the_remedy(start):
    with pytest.raises(SettingsError, match=r"version 6\.2\.\d+, and ScaRec needs 7 or newer\. Upgrade"):
        require_fit(connect(f"redis://{start(package='redis-server=6.2')}"))


def test_valkey_is_fit(start):
    client = connect(f"redis://{start('--appendonly', 'yes', package='valkey-server=9')}")
    require_fit(client)
    assert problems(client) == []


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-lru"])
def test_redis_that_evicts_is_refused_even_if_it_forbids_config(start, policy):
    with pytest.raises(SettingsError, match=f"{policy}.*Set `maxmemory-policy noeviction`"):
        require_fit(connect(f"redis://{start('--maxmemory-policy', policy, *HOSTED)}"))


def test_redis_that_does_not_persist_is_reported_and_not_refused(start):
    client = connect(f"redis://{start(*HOSTED)}")
    require_fit(client)
    [problem] = problems(client)
    assert "Set `appendonly yes`" in problem


def test_redis_that_refuses_every_write_is_reported(start):
    [problem] = problems(connect(f"redis://{start('--appendonly', 'yes', '--min-replicas-to-write', '1')}"))
    assert "refuses writes" in problem


def test_every_node_of_a_cluster_is_checked_and_the_one_at_fault_is_named(start):
    options = "--appendonly", "yes", "--cluster-enabled", "yes", "--cluster-port"
    addresses = [start(*options, str(free_port())) for _ in range(3)]
    create = [
        programs.fetch("redis", PROGRAMS) / "bin" / "redis-cli",
        "--cluster",
        "create",
        *addresses,
        "--cluster-yes",
    ]
    subprocess.run(create, check=True, capture_output=True)
    nodes = [connect(f"redis://{address}") for address in addresses]
    eventually(lambda: all(node.execute_command("CLUSTER INFO")["cluster_state"] == "ok" for node in nodes))
    cluster = connect(f"redis+cluster://{addresses[0]}")
    require_fit(cluster)
    assert problems(cluster) == []
    for address, node in zip(addresses, nodes, strict=True):
        node.config_set("maxmemory-policy", "allkeys-lfu")
        with pytest.raises(SettingsError, match=f"{address} has"):
            require_fit(cluster)
        node.config_set("maxmemory-policy", "noeviction", "appendonly", "no")
        assert any(f"{address} keeps" in problem for problem in problems(cluster))
