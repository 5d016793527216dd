"""Measures ScaRec and Gorse on a log's traffic.

    python -m benchmarks.rival speed|hits --scarec URL --gorse URL KEY LOG...

Start both empty, with the same key, on a machine that does nothing else. Either can be left out. Neither should work in
the background: run ScaRec with SCAREC_CLOCK=events, and give Gorse long fit periods, as this starts its cycles itself.
"""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import mean, median, quantiles

import click
from msgspec import structs

from benchmarks.rival_services import LENGTH, Gorse, ScaRec, Service, wait_for
from benchmarks.rival_traffic import Traffic
from benchmarks.wrk import SERIAL, Load, Request, hammer
from scarec.cli.reading import reading_options, shown_log
from scarec.importers.reading import ReadingOptions
from scarec.records import Article
from scarec.times import SECOND, parse_duration, wall_clock

BATCH = 2000  # records in a bulk call
READERS = 20_000  # who ask for lists in turn
BURST = 500  # readers who open a breaking story
RUNS = 3  # of a story, of which the median is shown
SETTLING = 6  # seconds
TURNS = 15  # at serving lists


def show(label: str, figure: object) -> None:
    click.echo(f"{label:58} {figure}")


def settle() -> None:
    """Lets a service finish storing what it was sent, which the next timing would otherwise pay for."""
    time.sleep(SETTLING)
    os.sync()


def announced(services: Sequence[Service]) -> Iterator[Service]:
    for service in services:
        settle()
        click.echo(f"{type(service).__name__}:")
        yield service


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Feed:
    """Sends the traffic in order, each article just before its first read."""

    def __init__(self, service: Service, traffic: Traffic) -> None:
        self._service, self._reads, self._unsent, self._sent = service, traffic.reads, dict(traffic.articles), 0

    def until(self, index: int) -> float:
        """Returns the seconds that the service took to acknowledge the reads."""
        reads, self._sent = self._reads[self._sent : index], max(index, self._sent)
        new = [self._unsent.pop(read.article) for read in reads if read.article in self._unsent]
        self._send([self._service.articles(new[i : i + BATCH]) for i in range(0, len(new), BATCH)])
        return self._send([self._service.impressions(reads[i : i + BATCH]) for i in range(0, len(reads), BATCH)])

    def _send(self, requests: Sequence[Request]) -> float:
        return timed(lambda: [self._service.call(request) for request in requests])


def bulk(service: Service, traffic: Traffic) -> None:
    sending = Feed(service, traffic).until(count := len(traffic.reads))
    waiting = timed(service.refresh)
    show(f"{count:,} impressions in bulk, acknowledged", f"{count / sending:,.0f}/s")
    show("  until they count in lists", f"{count / (sending + waiting):,.0f}/s ({waiting:.1f} s more)")


def lists(services: Sequence[Service], traffic: Traffic, seconds: int, connections: int) -> None:
    """The endpoints take short turns, as a shared machine's speed drifts by more than they may differ."""
    pages = traffic.latest_reads(READERS)
    loads: dict[str, list[Load]] = defaultdict(list)
    for turn in range(TURNS):
        for service in services:
            for endpoint in service.endpoints:
                requests = [endpoint.request(page) for page in pages[turn % 2 :: 2]]
                options = {"seconds": seconds, "connections": connections, "expected": endpoint.full}
                loads[endpoint.name].append(load := hammer(service.url, requests, service.headers, **options))
                if load.failed or load.short:
                    raise click.ClickException(f"{endpoint.name} gave {load}")
    first, *others = loads
    for name, turns in loads.items():
        rate, p99 = median(load.rate for load in turns), median(load.p99 for load in turns)
        show(f"lists from {name}", f"{rate:,.0f}/s, p99 {p99:.1f} ms")
        if name in others:
            low, middle, high = quantiles(a.rate / b.rate for a, b in zip(loads[first], turns, strict=True))
            show(f"  {first} over that, turn by turn", f"{middle:.2f}, with quartiles {low:.2f} and {high:.2f}")


def breaking_story(service: Service, traffic: Traffic, id: str) -> tuple[float, float]:
    """Seconds until a new article is among the newest, and from a burst of reads until it is in a reader's own list."""
    bystander, *crowd = traffic.latest_reads(BURST + 1)

    def shows(request: Request) -> None:
        wait_for(f"{id} in {request.target}", lambda: id in service.ids(request), 0.02)

    start = time.perf_counter()
    service.call(service.articles([Article(id, title="Breaking", published_at=(now := wall_clock()))]))
    # Under the events clock it takes a read to move the time on, as one always does on a live site.
    service.call(service.impressions([structs.replace(crowd[-1], at=now)]))
    shows(service.newest)
    listed = time.perf_counter() - start

    burst = service.impressions([structs.replace(read, article=id, at=wall_clock()) for read in crowd])
    start = time.perf_counter()
    service.call(burst)
    service.start_refresh()
    shows(service.endpoints[0].request(bystander))
    recommended = time.perf_counter() - start
    service.refresh()  # so that no cycle runs on into the next timing
    return listed, recommended


def freshness(service: Service, traffic: Traffic) -> None:
    listed, recommended = zip(
        *(breaking_story(service, traffic, f"breaking-{run}") for run in range(RUNS)), strict=True
    )
    show("a new article is among the newest after", f"{median(listed):.2f} s")
    show(f"  and, from {BURST} reads of it, in a reader's list after", f"{median(recommended):.2f} s")


def singles(service: Service, traffic: Traffic, seconds: int, connections: int) -> None:
    reads = [structs.replace(read, user=SERIAL, at=wall_clock()) for read in traffic.reads[-READERS:]]
    requests = [service.impressions([read]) for read in reads]
    load = hammer(service.url, requests, service.headers, seconds=6 * seconds, connections=connections)
    waiting = timed(service.refresh)
    show("single impressions of new readers, acknowledged", load)
    show("  until they count in lists", f"{load.requests / (load.seconds + waiting):,.0f}/s ({waiting:.1f} s more)")


def hits(service: Service, traffic: Traffic, starts: Sequence[int], cases: int) -> None:
    """A round is one refresh and then a run of consecutive cases, so a slow cycle counts against neither service."""
    feed, endpoints = Feed(service, traffic), service.endpoints
    ranks: dict[str, list[float]] = {endpoint.name: [] for endpoint in endpoints}
    short = dict.fromkeys(ranks, 0)
    ages, done = [], 0
    for number, start in enumerate(starts):
        feed.until(start := max(start, done))
        service.refresh()
        if number == 0:
            service.train()
        for index, target in islice(traffic.cases(start), cases):
            feed.until(done := index + 1)
            ages.append(((traffic.reads[index].at or 0) - (traffic.reads[start].at or 0)) / SECOND)
            for endpoint in endpoints:
                ids = service.ids(endpoint.request(traffic.reads[index]))[:LENGTH]
                ranks[endpoint.name].append(1 / (ids.index(target) + 1) if target in ids else 0)
                short[endpoint.name] += len(ids) < LENGTH
        so_far = ", ".join(f"{mean(map(bool, found)):.3f}" for found in ranks.values() if found)
        click.echo(f"round {number + 1} of {len(starts)}: {so_far}", err=True)
    show(f"{len(ages):,} next reads, after {len(starts)} refreshes", f"{mean(ages):.0f} s of the log old on average")
    for name, found in ranks.items():
        figures = f"HR@{LENGTH} {mean(map(bool, found)):.3f}, MRR@{LENGTH} {mean(found):.3f}"
        show(f"  {name}", f"{figures}, {short[name]} short lists")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("measure", type=click.Choice(["speed", "hits"]))
@click.option("--scarec", metavar="URL")
@click.option("--gorse", metavar="URL")
@click.argument("key")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--start", type=parse_duration, default="34h", help="How far into the log the history begins.")
@click.option("--history", type=parse_duration, default="24h", help="The traffic that is sent first.")
@click.option("--stretch", type=parse_duration, default="12h", help="hits: the traffic after it, with the cases.")
@click.option("--rounds", type=click.IntRange(1), default=12, help="hits: refreshes, evenly spaced over the stretch.")
@click.option("--cases", type=click.IntRange(1), default=200, help="hits: cases after each refresh.")
@click.option("--seconds", type=click.IntRange(1), default=2, help="speed: the length of a turn.")
@click.option("--connections", type=click.IntRange(1), default=16, help="speed: of wrk.")
@reading_options
def main(
    measure: str,
    scarec: str | None,
    gorse: str | None,
    key: str,
    paths: Sequence[Path],
    start: int,
    history: int,
    stretch: int,
    rounds: int,
    cases: int,
    seconds: int,
    connections: int,
    reading: ReadingOptions,
) -> None:
    if not (services := [kind(url, key) for kind, url in ((ScaRec, scarec), (Gorse, gorse)) if url]):
        raise click.UsageError("Give --scarec, --gorse or both.")
    with shown_log(paths, reading) as log:
        traffic = Traffic(log, start, history + stretch if measure == "hits" else history)
    if measure == "hits":
        for service in announced(services):
            hits(service, traffic, [traffic.index_at(history + stretch * i // rounds) for i in range(rounds)], cases)
        return
    for service in announced(services):
        bulk(service, traffic)
        service.train()
    settle()
    lists(services, traffic, seconds, connections)
    for service in announced(services):
        freshness(service, traffic)
        singles(service, traffic, seconds, connections)


if __name__ == "__main__":
    main()
