"""Fills a service with 30 days of made-up traffic, and reports memory as it goes and request cost at the end.

python -m benchmarks.scale                  # the usual size: 100,000 articles, 200,000 readers, 1.5M impressions
python -m benchmarks.scale --times 10
python -m benchmarks.scale --publishers 200 # the usual size for one of them, a hundredth of it for each other
"""

import tempfile
import time
from collections.abc import Iterator

import click
import msgspec
import numpy as np
import psutil
import redis

from benchmarks.interfaces import FULL, list_requests
from benchmarks.wrk import Request, hammer
from scarec.records import Impression
from scarec.times import DAY, HOUR, MINUTE
from tests.service import Service

DAYS, START = 30, 1_700_000_000_000 // DAY * DAY
ARTICLES, LIVE, READERS, IMPRESSIONS = 100_000, 5000, 200_000, 1_500_000
VISIT = 3  # reads


def hours(size: float, seed: int) -> Iterator[tuple[list[dict], list[dict]]]:
    """Each hour's articles and impressions. Attention falls off with age, and half of the steps stay close by."""
    random, per_hour = np.random.default_rng(seed), max(1, round(ARTICLES * size / DAYS / 24))
    visits = max(1, round(IMPRESSIONS * size / DAYS / 24 / VISIT))
    for hour in range(DAYS * 24):
        begins, published = START + hour * HOUR, (hour + 1) * per_hour
        articles = [
            {"id": n, "category": n % 200, "url": f"https://news.example/{n}", "published_at": begins}
            for n in range(published - per_hour, published)
        ]
        read = published - np.floor(published ** random.random((visits, VISIT))).astype(int)
        close = np.maximum(read[:, :-1] - random.integers(1, 6, (visits, VISIT - 1)), 0)
        read[:, 1:] = np.where(random.random(close.shape) < 0.5, close, read[:, 1:])
        users = random.integers(0, READERS * size, visits).repeat(VISIT)
        at = begins + random.integers(0, HOUR - VISIT * MINUTE, (visits, 1)) + np.arange(VISIT) * MINUTE
        order = at.argsort(axis=None)
        columns = (column.ravel()[order].tolist() for column in (users, read, at))
        yield (
            articles,
            [
                {"user": user, "article": article, "at": time, "context": {"region": user % 27, "device": user % 4}}
                for user, article, time in zip(*columns, strict=True)
            ],
        )


def fill(service: Service, publisher: str, size: float, seed: int, report: bool) -> list[dict]:
    pending: dict[str, list[dict]] = {"articles": [], "impressions": []}
    for hour, (articles, impressions) in enumerate(hours(size, seed), 1):
        pending["articles"] += articles
        pending["impressions"] += impressions
        if len(pending["impressions"]) >= 2000 or hour % 120 == 0:
            latest = pending["impressions"]
            for kind, records in pending.items():
                for start in range(0, len(records), 5000):
                    _post(service, f"/v1/{kind}?publisher={publisher}", records[start : start + 5000])
                pending[kind] = []
        if report and hour % 120 == 0:
            _post(service, "/v1/sync", None)
            print(f"day {hour // 24}: {memory(service)}", flush=True)
    return latest


def _post(service: Service, path: str, records: list[dict] | None) -> None:
    body, deadline = msgspec.json.encode(records), time.monotonic() + 300
    while (response := service.http.post(path, content=body)).status_code == 503 and time.monotonic() < deadline:
        time.sleep(1)  # the log is full
    response.raise_for_status()


def memory(service: Service) -> str:
    stream, worker = service.child("stream"), max(service.child("api").children(), key=_resident)
    in_redis = redis.Redis.from_url(service.redis_url).info("memory")["used_memory"]
    return f"stream {_resident(stream)} MB, an API worker {_resident(worker)} MB, Redis {in_redis >> 20} MB"


def _resident(process: psutil.Process) -> int:
    return process.memory_info().rss >> 20


def bytes_per_reader(service: Service) -> float:
    client, prefix = redis.Redis.from_url(service.redis_url), "scarec:{default}:"
    sample = client.zrandmember(f"{prefix}readers", 1000)
    history = np.mean([client.memory_usage(f"{prefix}history:{user.decode()}") for user in sample])
    return history + client.memory_usage(f"{prefix}readers", samples=1000) / client.zcard(f"{prefix}readers")


@click.command(help=__doc__)
@click.option("--times", default=1.0)
@click.option("--publishers", default=1)
def main(times: float, publishers: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        service = Service(folder, clock="events", max_live_articles=int(LIVE * times)).start()
        try:
            for number in range(1, publishers):
                fill(service, f"small-{number}", 0.01, number, report=False)
            started = time.perf_counter()
            latest = fill(service, "default", times, 0, report=True)
            print(
                f"{IMPRESSIONS * times / (time.perf_counter() - started):,.0f} impressions a second, articles besides"
            )
            print(f"ranker: {service.train('ranker', 'default')['status']}; {memory(service)}")
            print(f"{bytes_per_reader(service):.0f} bytes a reader in Redis")

            reads = [Impression(str(r["article"]), str(r["user"]), context=r["context"]) for r in latest]
            headers = {"Authorization": f"Bearer {service.key}"}
            print(f"readyz: {hammer(service.url, [Request('/readyz')], headers)}")
            for strategy in ("ranker", "next", "popular"):
                requests = list_requests(reads, f"strategy={strategy}")
                print(f"{strategy}: {hammer(service.url, requests, headers, expected=FULL)}")
        finally:
            service.stop()


if __name__ == "__main__":
    main()
