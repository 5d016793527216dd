"""A Redis Cluster of real nodes on loopback."""

import subprocess
import tempfile
from contextlib import ExitStack

from redis import ResponseError

from scarec.launch.children import free_port
from scarec.launch.programs import fetch
from scarec.storage.redis.connection import connect
from tests.servers import PROGRAMS, eventually


class Node:
    def __init__(self, stack):
        self.port, self.bus_port = free_port(), free_port()
        options = f"--bind 127.0.0.1 --port {self.port} --cluster-enabled yes --cluster-port {self.bus_port}".split()
        options += ["--cluster-allow-replica-migration", "no"]  # a node that gives its last slot away stays a primary
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        command = [fetch("redis", PROGRAMS) / "bin" / "redis-server", *options]
        stack.callback(stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)).kill)
        self.client = connect(f"redis://127.0.0.1:{self.port}")
        eventually(self.client.ping)
        self.id = self.cluster("MYID").decode()

    def cluster(self, *arguments):
        return self.client.execute_command("CLUSTER", *arguments)

    def is_ready(self, nodes):
        known = self.cluster("NODES").decode()
        return b"cluster_state:ok" in self.cluster("INFO") and all(node.id in known for node in nodes)


class Cluster(ExitStack):
    """Three nodes that share the slots, for the length of a block."""

    def start(self):
        self.nodes = [Node(self) for _ in range(3)]
        self.url = f"redis+cluster://127.0.0.1:{self.nodes[0].port}"
        create = ["--cluster", "create", *(f"127.0.0.1:{node.port}" for node in self.nodes), "--cluster-yes"]
        subprocess.run([fetch("redis", PROGRAMS) / "bin" / "redis-cli", *create], check=True, capture_output=True)
        self._wait_until_agreed()

    def add_empty_node(self):
        node = Node(self)
        for other in self.nodes:
            node.cluster("MEET", "127.0.0.1", other.port, other.bus_port)
        self.nodes.append(node)
        self._wait_until_agreed()
        return node

    def slot_of(self, key):
        return self.nodes[0].cluster("KEYSLOT", key)

    def owner_of(self, slot):
        [id] = [owner[2].decode() for first, last, owner in self.nodes[0].cluster("SLOTS") if first <= slot <= last]
        return next(node for node in self.nodes if node.id == id)

    def move(self, slot, target, order=sorted, before_each=lambda key: None):
        """As `redis-cli --cluster reshard` does, one key at a time."""
        source, on_both = self.owner_of(slot), []
        target.cluster("SETSLOT", slot, "IMPORTING", source.id)
        source.cluster("SETSLOT", slot, "MIGRATING", target.id)
        while keys := source.cluster("GETKEYSINSLOT", slot, 100_000):
            for key in order(keys):
                before_each(key)
                migrate = "MIGRATE", "127.0.0.1", target.port, key, 0, 30_000
                try:
                    source.client.execute_command(*migrate)
                except ResponseError as error:  # the move is still finished, for the sake of later tests
                    on_both.append((key, error))
                    source.client.execute_command(*migrate, "REPLACE")
        before_each(None)
        for node in dict.fromkeys([target, source, *self.nodes]):
            node.cluster("SETSLOT", slot, "NODE", target.id)
        assert not on_both, f"Written on the new node while still on the old one: {on_both}"

    def _wait_until_agreed(self):
        eventually(lambda: all(node.is_ready(self.nodes) for node in self.nodes))
