"""Sends calls at the pace of their log, and times the answers."""

import time
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from queue import Queue
from threading import Lock, Thread
from urllib.parse import urlsplit

from scarec.importers.replay import Call
from scarec.times import SECOND

_TIMEOUT = 10  # seconds


@dataclass
class Timings:
    seconds: "array[float]" = field(default_factory=lambda: array("f"))
    failed: int = 0
    empty: int = 0
    degraded: int = 0


class Sender:
    def __init__(self, url: str, key: str, connections: int) -> None:
        self.timings: defaultdict[str, Timings] = defaultdict(Timings)
        self.failures: Counter[str] = Counter()
        self.stopped_by: str | None = None
        self._url, self._key, self._connections = urlsplit(url), key, connections
        self._queue: Queue[tuple[Call, float | None] | None] = Queue(connections)
        self._counting = Lock()

    def send(self, calls: Iterable[Call], speed: float | None, on_call: Callable[[Call], object]) -> None:
        """With a speed, a call's latency runs from when it was due, so a service that holds calls up is not spared."""
        threads = [Thread(target=self._work, daemon=True) for _ in range(self._connections)]
        for thread in threads:
            thread.start()
        try:
            first, latest, started = 0, 0, 0.0
            for call in calls:
                if self.stopped_by:
                    break
                due = None
                if speed and (first or call.kind not in ("articles", "item_update")):  # a catalogue reaches far back
                    first, started = first or call.at, started if first else time.perf_counter()
                    latest = max(latest, call.at)
                    due = started + (latest - first) / SECOND / speed
                    time.sleep(max(0, due - time.perf_counter()))
                self._queue.put((call, due))
                on_call(call)
        finally:
            for _ in threads:
                self._queue.put(None)
            for thread in threads:
                thread.join()

    def _work(self) -> None:
        kind = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        connection, used = kind(self._url.netloc, timeout=_TIMEOUT), 0.0
        while job := self._queue.get():
            call, due = job
            if (sent := time.perf_counter()) - used > 2:  # the server may have closed it meanwhile
                connection.close()
            headers = {"Authorization": f"Bearer {self._key}", "Content-Type": call.content_type}
            method, target = "POST" if call.body else "GET", self._url.path.rstrip("/") + call.target
            try:
                connection.request(method, target, call.body, headers)
                response = connection.getresponse()
                status, answer = response.status, response.read()
            except (OSError, HTTPException) as error:
                connection.close()
                status, answer = 0, str(error).encode()
            used = time.perf_counter()
            self._count(call, status, answer, used - (due or sent))
        connection.close()

    def _count(self, call: Call, status: int, answer: bytes, seconds: float) -> None:
        with self._counting:
            timings = self.timings[call.kind]
            timings.seconds.append(seconds)
            timings.empty += b'"items":[]' in answer or b'"3":[]' in answer
            timings.degraded += b'"degraded":true' in answer
            if 200 <= status < 300:
                return
            timings.failed += 1
            failure = f"{status or 'no answer'}: {answer[:300].decode(errors='replace')}"
            self.failures[failure if failure in self.failures or len(self.failures) < 10 else "others"] += 1
            if status in (0, 401) and all(t.failed == len(t.seconds) for t in self.timings.values()):
                self.stopped_by = failure
