"""Times every strategy and main call over HTTP, as a share of one Redis round trip, and then under mixed load.

python -m benchmarks.interfaces LOG...
"""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote, urlencode

import click

from benchmarks.wrk import SERIAL, Expected, Request, hammer
from scarec.importers.read import read_log
from scarec.importers.reading import ReadingOptions
from scarec.recommend.registry import Registry
from scarec.records import Impression
from scarec.training.trainers import NAMES
from tests.service import Service

FULL = Expected('"score"', 10)
VARIANTS = ("strategy=popular&window=7d", "strategy=popular&by=cluster", "limit=100", "max_age=3h&diversity=0.3")


def list_requests(reads: list[Impression], extra: str = "") -> list[Request]:
    queries = (
        urlencode({"user": read.user, "article": read.article} | {f"context.{k}": v for k, v in read.context.items()})
        for read in reads
    )
    return [Request(f"/v1/recommendations?{query}&{extra}") for query in queries]


def _posts(path: str, bodies: list[object]) -> list[Request]:
    return [Request(path, json.dumps(body).encode()) for body in bodies]


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--seconds", default=3)
def main(paths: tuple[Path, ...], seconds: int) -> None:
    with read_log(paths, ReadingOptions()) as log:
        reads = list(log.reads("default"))[-20_000:]
    articles = list(dict.fromkeys(read.article for read in reads))
    lists = {"default": list_requests(reads)}
    lists |= {name: list_requests(reads, f"strategy={name}") for name in Registry().names if name != "ranker"}
    lists |= {extra: list_requests(reads, extra) for extra in VARIANTS}
    impressions = _posts(
        "/v1/impressions", [{"user": SERIAL, "article": r.article, "context": r.context} for r in reads]
    )
    others = {
        "POST /v1/rank, 50 articles": _posts("/v1/rank", [{"user": r.user, "articles": articles[:50]} for r in reads]),
        "GET /v1/articles/{id}": [Request(f"/v1/articles/{quote(id, safe='')}") for id in articles],
        "POST /v1/impressions": impressions,
        "POST /v1/engagements": _posts("/v1/engagements", [{"article": id, "seconds": 20} for id in articles]),
        "POST /v1/articles": _posts("/v1/articles", [{"id": id, "url": f"/{SERIAL}"} for id in articles]),
    }

    with tempfile.TemporaryDirectory() as folder:
        service = Service(folder, clock="events").start()
        try:
            _measure(service, paths, seconds, lists, others, impressions)
        finally:
            service.stop()


def _measure(service, paths, seconds, lists, others, impressions) -> None:
    started = time.perf_counter()
    service.command("import", *paths).check_returncode()
    print(f"import: {time.perf_counter() - started:.1f} s")
    for model in NAMES:
        started = time.perf_counter()
        print(f"train {model}: {service.train(model, 'default')['status']}, {time.perf_counter() - started:.1f} s")

    def run(requests, expected=None, connections=16):
        headers = {"Authorization": f"Bearer {service.key}"}
        return hammer(service.url, requests, headers, seconds=seconds, expected=expected, connections=connections)

    floor = run([Request("/readyz")])
    print(f"{'GET /readyz':32} 1.00  {floor}")
    for name, requests in (lists | others).items():
        load = run(requests, FULL if name in lists else None)
        service.sync()
        print(f"{name:32} {load.rate / floor.rate:.2f}  {load}")

    for training in (False, True):
        if training:
            service.http.post("/v1/models/ranker/train").raise_for_status()
            time.sleep(3)
        with ThreadPoolExecutor() as pool:
            writes = pool.submit(run, impressions, None, 8)
            print(
                f"mixed{' while training' * training}: lists {run(lists['default'], FULL, 8)}; writes {writes.result()}"
            )


if __name__ == "__main__":
    main()
