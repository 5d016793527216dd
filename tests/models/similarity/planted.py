"""Sites whose readers keep to one topic, so that the right neighbours are known."""

import json

import numpy as np
import pyarrow.parquet as pq

from scarec.models.similarity.rows import SparseRows
from scarec.training.training_set import TrainingSet
from tests.storage.archive.rows import NOON, rows

TOPICS = ("sport", "politics", "science", "culture")


def topic(id):
    return id.split("-")[0]


def articles(per_topic=25):
    return [
        {"id": f"{t}-{n}", "title": f"{t.title()} story {n}", "category": t} for t in TOPICS for n in range(per_topic)
    ]


def reads(readers=400, per_topic=25):
    """Each reader reads eight articles of their topic and one of any."""
    random, planted = np.random.default_rng(0), []
    for reader in range(readers):
        own = TOPICS[reader % len(TOPICS)]
        ids = [f"{own}-{n}" for n in random.choice(per_topic, 8, replace=False)]
        ids.append(f"{random.choice(TOPICS)}-{random.integers(per_topic)}")
        planted += [{"user": f"{own}-reader-{reader}", "article": id} for id in ids]
    return planted


def ratings(readers=200, per_topic=15):
    """Each reader rates half of everything: two topics about 4.5 and two about 1.5. Only the ratings tell tastes."""
    random, planted = np.random.default_rng(0), []
    for reader in range(readers):
        liked = random.choice(TOPICS, 2, replace=False)
        for id in random.permutation([article["id"] for article in articles(per_topic)])[: 2 * per_topic].tolist():
            rating = (4.5 if topic(id) in liked else 1.5) + random.normal(0, 0.3)
            planted.append({"user": f"reader-{reader}", "article": id, "rating": rating})
    return planted


def training_set(folder, impressions, catalogue=()):
    changes = [{"id": a["id"], "source": "api", "takedown": False, "update": json.dumps(a)} for a in catalogue]
    timed = [{"at": NOON - len(impressions) + n, **read} for n, read in enumerate(impressions)]
    for table, records in (("impressions", timed), ("articles", changes)):
        (folder / table).mkdir()
        pq.write_table(rows(table, *records), folder / table / "0.parquet")
    return TrainingSet(folder, NOON)


def sparse(matrix):
    """Rows from a dense matrix in which NaN is no entry."""
    matrix = np.array(matrix, float)
    row, column = np.nonzero(~np.isnan(matrix))
    return SparseRows.of(row, column, matrix[row, column], len(matrix))
