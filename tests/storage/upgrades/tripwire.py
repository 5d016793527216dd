"""Stands between a process and its Redis, so that a test can stop the process at an exact request."""

import select
import socket
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingUnixStreamServer
from threading import Event, Thread


@contextmanager
def tripwire(path, redis_path, trips):
    """Listens at `path`, and yields an event. From the first request for which `trips` is true, none is passed on."""
    tripped = Event()

    class Relay(BaseRequestHandler):
        def handle(self):
            with socket.socket(socket.AF_UNIX) as redis, suppress(ConnectionError):
                redis.connect(str(redis_path))
                while data := (sender := select.select([self.request, redis], [], [])[0][0]).recv(2**16):
                    if sender is redis:
                        self.request.sendall(data)
                    elif tripped.is_set() or trips(data):
                        tripped.set()
                    else:
                        redis.sendall(data)

    with ThreadingUnixStreamServer(str(path), Relay) as server:
        server.daemon_threads = True
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield tripped
        finally:
            server.shutdown()
            path.unlink()
