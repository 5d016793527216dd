"""Half a day of the demo's made-up newspaper, as a log."""

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from scarec.demo.audience import Audience, history
from scarec.demo.newspaper import Newspaper
from scarec.storage.archive.tables import SCHEMAS
from scarec.testing import NOON
from scarec.times import HOUR
from scarec.training.training_set import TrainingSet


def newspaper_log(visits_a_minute=12, until=NOON):
    paper = Newspaper(1)
    reads = history(paper, Audience(800, 1), until - 12 * HOUR, until, visits_a_minute=visits_a_minute)
    return [story.article("https://news.example") for story in paper.stories.values()], reads


def training_set(folder, updates, reads):
    tables = {
        "impressions": [
            {
                "article": r.article,
                "user": r.user,
                "at": r.at,
                "previous": r.previous,
                "counted": True,
                "context": [*map("=".join, r.context.items())],
            }
            for r in reads
        ],
        "articles": [
            {"id": u.id, "at": 0, "source": "api", "takedown": False, "update": msgspec.json.encode(u).decode()}
            for u in updates
        ],
    }
    for name, rows in tables.items():
        (folder / name).mkdir(parents=True)
        rows = [row | {"position": 1, "index": index} for index, row in enumerate(rows)]
        pq.write_table(pa.Table.from_pylist(rows, SCHEMAS[name]), folder / name / "rows.parquet")
    return TrainingSet(folder, NOON)
