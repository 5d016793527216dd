"""Traffic with a known answer: three groups of readers, each with its own context and its own subject."""

from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from scarec.storage.archive.tables import SCHEMAS
from scarec.times import DAY, HOUR, MINUTE
from scarec.training.training_set import TrainingSet

NOON = 1_768_564_800_000  # 2026-01-16T12:00:00Z, a Friday

SUBJECTS = ("sport", "arts", "money")
WORDS = {"sport": "football", "arts": "theatre", "money": "interest"}
CONTEXTS = {
    "sport": {"device": "phone", "region": "north", "referrer": "social"},
    "arts": {"device": "tablet", "region": "south", "referrer": "search"},
    "money": {"device": "desktop", "region": "east", "referrer": "direct"},
}


class Traffic(NamedTuple):
    """Records as the API takes them."""

    articles: list[dict]
    impressions: list[dict]


def segments(context):
    return [f"{name}={value}" for name, value in context.items()]


def subject_of(id):
    return id.split("-")[0]


def traffic(readers=900, now=NOON, seed=0):
    """An article's subject shows in its id and its text. Nine reads in ten are within the reader's subject."""
    random = np.random.default_rng(seed)
    articles = [
        {
            "id": f"{subject}-{n}",
            "title": f"Report {n}",
            "text": f"More on {WORDS[subject]} today",
            "category": ("local", "world")[n % 2],
            "published_at": now - 5 * HOUR,
        }
        for subject in SUBJECTS
        for n in range(40)
    ]
    impressions = []
    for reader in range(readers):
        subject, start = SUBJECTS[reader % 3], now - int(random.integers(10 * MINUTE, 3 * HOUR))
        context = CONTEXTS[subject] | {"browser": f"make {random.integers(2000)}"}
        for step, n in enumerate(random.choice(40, 8, replace=False)):
            article = f"{subject if random.random() < 0.9 else random.choice(SUBJECTS)}-{n}"
            impressions.append(
                {"article": article, "user": f"reader {reader}", "at": start + step * MINUTE, "context": context}
            )
    return Traffic(articles, impressions)


def ratings(readers=300, seed=0):
    """Ratings of rank 2 around 3, with noise of variance 0.04."""
    random = np.random.default_rng(seed)
    scores = (
        3 + random.normal(size=(readers, 2)) @ random.normal(0, 0.6, (2, 80)) + random.normal(0, 0.2, (readers, 80))
    )
    rated = zip(*np.nonzero(random.random(scores.shape) < 0.6), strict=True)
    return Traffic(
        [],
        [{"article": f"film-{a}", "user": f"reader {u}", "at": NOON - HOUR, "rating": scores[u, a]} for u, a in rated],
    )


def exported(folder, records, engagements=(), now=NOON, **options):
    tables = {
        "impressions": [
            {"counted": True} | read | {"context": segments(read.get("context", {}))} for read in records.impressions
        ],
        "articles": [
            {
                "index": n,
                "at": now - DAY,
                "id": a["id"],
                "source": "api",
                "takedown": False,
                "update": msgspec.json.encode(a).decode(),
            }
            for n, a in enumerate(records.articles)
        ],
        "engagements": list(engagements),
    }
    for table, rows in tables.items():
        (folder / table).mkdir(parents=True)
        pq.write_table(pa.Table.from_pylist(rows, SCHEMAS[table]), folder / table / "rows.parquet")
    return TrainingSet(folder, now, now - 3 * DAY, **options)
