"""What became of the lists in a training set."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from scarec.records import ServedList
from scarec.signals.forecasts import PLACES
from scarec.signals.history import Keys, article_keys
from scarec.signals.reactions import Reacting, Reactions
from scarec.storage.archive.rows import engagements, impressions, served_lists
from scarec.training.training_set import TrainingSet

MAX_REACTIONS = 300_000  # of each table, the newest

# A list with a click was seen. Where a placement has clicks and no sightings, so were all of its lists.
_SHOWN = """
    CREATE TEMP VIEW shown AS
    WITH clicks AS (
        SELECT recommendation AS id, list(DISTINCT article) AS clicked FROM (
            SELECT recommendation, article FROM impressions
            UNION ALL SELECT recommendation, article FROM engagements
            WHERE article IS NOT NULL AND seconds IS NULL AND scroll IS NULL AND conversion IS NULL
        ) WHERE recommendation IS NOT NULL GROUP BY recommendation
    ), sightings AS (
        SELECT recommendation AS id, bool_or(len(seen) = 0) AS whole, flatten(list(seen)) AS seen FROM engagements
        WHERE recommendation IS NOT NULL AND conversion IS NULL AND (len(seen) > 0 OR article IS NULL)
        GROUP BY recommendation
    ), joined AS (
        SELECT * FROM lists LEFT JOIN clicks USING (id) LEFT JOIN sightings USING (id) WHERE len(articles) > 0
    ), placements AS (
        SELECT placement AS name, count(whole) = 0 AS stands_in FROM joined GROUP BY name HAVING count(clicked) > 0
    )
    SELECT * EXCLUDE (seen, clicked), coalesce(clicked, []) AS clicked,
        CASE WHEN coalesce(whole, true) THEN articles ELSE list_concat(seen, coalesce(clicked, [])) END AS seen
    FROM joined JOIN placements ON name IS NOT DISTINCT FROM placement
    WHERE stands_in OR whole IS NOT NULL OR clicked IS NOT NULL
"""


class ShownList(NamedTuple):
    served: ServedList
    seen: list[str]
    clicked: list[str]
    weight: float  # how many lists it stands for

    def places_seen(self) -> list[int]:
        return [place for place, id in enumerate(self.served.articles[:PLACES]) if id in self.seen]


def shown_lists(data: TrainingSet, most: int) -> list[ShownList]:
    """Up to `most` lists that were seen, in time order. Of more, a sample that favours the few with a click."""
    with data.sql() as db:
        db.execute(_SHOWN)
        rows = db.sql(f"""
            WITH sample AS (
                SELECT len(clicked) > 0 AS has_click, id, count(*) OVER (PARTITION BY has_click) AS lists FROM shown
                QUALIFY row_number() OVER (PARTITION BY has_click ORDER BY hash(id)) <= if(
                    has_click, {most // 3}, {most} - least({most // 3}, count_if(has_click) OVER ()))
            ), weights AS (SELECT id, lists / count(*) OVER (PARTITION BY has_click) AS weight FROM sample)
            FROM shown JOIN weights USING (id) ORDER BY "at", position, "index"
        """).to_arrow_table()
    outcomes = (rows[name].to_pylist() for name in ("seen", "clicked", "weight"))
    return list(map(ShownList, served_lists(rows), *outcomes))


def sightings_of(data: TrainingSet, users: Iterable[str | None]) -> dict[str | None, tuple[Keys, Keys]]:
    """For each of these readers, the times at which articles came into their view, and those articles."""
    with data.sql() as db:
        db.register("wanted", pa.table({"user": pa.array(set(users), pa.string())}))
        db.execute("""
            SELECT "user", list("at" ORDER BY "at", article), list(article ORDER BY "at", article)
            FROM (SELECT "user", "at", unnest(seen) AS article FROM engagements SEMI JOIN wanted USING ("user"))
            GROUP BY "user"
        """)
        batches = iter(lambda: db.fetchmany(100), [])
        return {user: (np.array(times), article_keys(ids)) for batch in batches for user, times, ids in batch}


def reactions_of(data: TrainingSet) -> Reactions:
    """In time order, as the stream process would have folded them."""
    newest = f'ORDER BY "at" DESC, position DESC, "index" DESC LIMIT {MAX_REACTIONS}'
    with data.sql() as db:
        db.execute(_SHOWN)
        clicks = db.sql(f"FROM impressions WHERE recommendation IS NOT NULL AND counted {newest}").to_arrow_table()
        engaged = db.sql(f"FROM engagements {newest}").to_arrow_table()
        served = db.sql(f"FROM shown WHERE stands_in {newest}").to_arrow_table()
    tables: list[Sequence[Reacting]] = [served_lists(served), engagements(engaged), impressions(clicks)]
    # Clicks without their sightings, or the reverse, would misjudge every article.
    since = max((table[-1].at or 0 for table in tables if len(table) == MAX_REACTIONS), default=0)
    events = (event for table in tables for event in reversed(table) if (event.at or 0) >= since)
    return Reactions.of(sorted(events, key=lambda event: event.at or 0))
