"""The quality and the cost of `content`: python benchmarks/content.py 10kGNAD/test.csv

Set SCAREC_EMBEDDING_MODEL to measure with a model. Times are CPU time, of the facade alone.
"""

import csv
import random
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click
import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from scarec.recommend.diversity import diversify
from scarec.recommend.facade import Facade
from scarec.recommend.query import Query
from scarec.recommend.request import Reader
from scarec.recommend.strategies.content import DEPTH, Content
from scarec.recommend.warm_up import warm_up
from scarec.records import Article, Impression
from scarec.settings import Settings
from scarec.signals.history import pack_read, unpack_history
from scarec.signals.snapshot import Snapshot
from scarec.signals.state import Articles
from scarec.signals.text.analysis import Analyser
from scarec.signals.text.embeddings import pack_embedding
from scarec.signals.text.index import TextIndex
from scarec.storage.embedder import load_embedder
from scarec.times import wall_clock

NOW = wall_clock()
REQUESTS = 300


def timed(label: str, work: Callable[[Any], Any], inputs: Iterable[Any]) -> list[Any]:
    start = time.process_time()
    results = [work(each) for each in inputs]
    print(f"  {label:44}{(time.process_time() - start) / len(results) * 1e6:12,.0f} µs")
    return results


def publish(snapshot: Snapshot, articles: list[Article]) -> Snapshot:
    snapshot.fold(Articles([structs.replace(article, text=None) for article in articles]), lambda key: None)
    snapshot.view(TextIndex)
    return snapshot


def same_category_share(facade: Facade, articles: list[Article], categories: list[str]) -> float:
    snapshot, hits = Snapshot(), 0
    for article in articles:  # one by one, as on a live site
        publish(snapshot, [article])
    for article, category in zip(articles, categories, strict=True):
        answer = facade.recommend(Query(strategy="content", article=article.id, limit=5), Reader(), snapshot, NOW)
        hits += sum(categories[int(neighbour.id)] == category for neighbour in answer.articles)
    return hits / (5 * len(articles))


def made_up(real: list[Article], count: int) -> list[Article]:
    """Each draws its words from three real articles, and its embedding from theirs."""
    rng, analyser, articles = random.Random(0), Analyser(), []
    words = [(article.text or "").split() for article in real]
    for number in range(count):
        parents = rng.sample(range(len(real)), 3)
        text = " ".join(word for parent in parents for word in rng.choices(words[parent], k=120))
        [article] = analyser.analyse([Article(str(number), text=text)])
        mixed = sum(np.frombuffer(real[parent].embedding, np.int8).astype(np.float32) for parent in parents)
        articles.append(structs.replace(article, text=None, embedding=pack_embedding(mixed) if len(mixed) else b""))
    return articles


def measure_cost(facade: Facade, articles: list[Article]) -> None:
    print(f"{len(articles):,} live articles")
    snapshot, rng = publish(Snapshot(), articles[:-20]), random.Random(0)
    timed("index all (a worker's start)", lambda s: TextIndex(s).update(s, s.live.changed_since(0)), [snapshot])
    timed("index one more", lambda article: publish(snapshot, [article]), articles[-20:])

    def ask(case: tuple[Query, Reader]) -> None:
        facade.recommend(*case, snapshot, NOW)

    ids = [article.id for article in rng.sample(articles, REQUESTS)]
    histories = [b"".join(pack_read(Impression(id, at=NOW)) for id in rng.sample(ids, 5)) for _ in ids]
    by_article = [(Query(strategy="content", article=id), Reader()) for id in ids]
    timed("`recent`, for comparison", ask, [(Query(strategy="recent", article=id), Reader()) for id in ids])
    timed("an article, first request", ask, by_article)
    timed("an article, again", ask, by_article)
    timed("a reader of five", ask, [(Query(strategy="content"), Reader(unpack_history(h))) for h in histories])
    lists = [np.array(rng.sample(range(1, len(articles)), 150), np.int32) for _ in ids]
    texts, scores = snapshot.view(TextIndex), np.linspace(1, 0, 150)
    timed("150 quick similarities to three reads", lambda slots: texts.quick_similarities(slots[:3], slots), lists)
    timed("diversify 150 candidates", lambda slots: diversify(snapshot, slots, scores, 0.3, 10), lists)

    weight, everything, found = (
        Settings.read().of(Content, "content").embedding_weight,
        snapshot.live.changed_since(0),
        0,
    )
    for slot in map(snapshot.live.slot, ids[:100]):
        exact = everything[(-texts.similarities(slot, everything, weight)).argsort()[1:6]]
        found += len(np.intersect1d(exact, texts.nearest(slot, DEPTH, weight)[:5]))
    print(f"  of the exact top five, the search finds {found / 500:.1%}")


@click.command(help=__doc__)
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--live", type=click.IntRange(1000, 50_000), default=20_000, show_default=True)
def main(path: Path, live: int) -> None:
    with path.open(encoding="utf-8", newline="") as file:
        categories, texts = map(list, zip(*csv.reader(file, delimiter=";", quotechar="'"), strict=True))
    facade, analyser = Facade(Settings.read()), Analyser(load_embedder(Settings.read().embedding))
    warm_up(facade)
    print(f"{len(texts):,} real articles")
    unread = [Article(str(number), text=text) for number, text in enumerate(texts)]
    real = timed("analyse one", lambda article: analyser.analyse([article])[0], unread)
    print(f"  same category in the top five: {same_category_share(facade, real, categories):.1%}")
    articles = made_up(real, live)
    for count in sorted({1000, live}):
        measure_cost(facade, articles[:count])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
