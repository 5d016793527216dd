"""The matrix of readers and articles, out of the exported impressions."""

from dataclasses import dataclass

import numpy as np

from scarec.models.similarity.rows import SparseRows
from scarec.signals.reads import TEACHES
from scarec.training.training_set import TrainingSet

MAX_READS = 1000  # of one reader, as in a history. A crawler would otherwise cost the square of its reads.


@dataclass(frozen=True)
class Reads:
    rows: SparseRows  # for each reader, articles and ratings (NaN for none), latest first
    articles: list[str]  # the most read first
    readers: list[str]  # the lately active first; only as many as were asked for

    @property
    def rated(self) -> bool:
        """Whether most reads have a rating, and the ratings differ."""
        ratings = self.rows.values[~np.isnan(self.rows.values)]
        return bool(2 * len(ratings) > len(self.rows.values) and ratings.min() < ratings.max())


def load_reads(data: TrainingSet, *, min_reads: int, min_readers: int, max_articles: int, named_readers: int) -> Reads:
    """Drops rare readers, then rare articles. Ties go by a hash, as the order of ids may give categories away."""
    with data.sql() as db:
        db.execute(f"""
            CREATE TEMP TABLE pairs AS
            SELECT "user", article, max("at") AS latest,
                   arg_max(rating, ("at", "position", "index")) FILTER (rating IS NOT NULL) AS rating
            FROM impressions WHERE "user" IS NOT NULL AND coalesce(source, '') NOT IN {tuple(TEACHES)}
            GROUP BY "user", article
            QUALIFY count(*) OVER (PARTITION BY "user") >= {min_reads}
                AND row_number() OVER (PARTITION BY "user" ORDER BY latest DESC, hash(article)) <= {MAX_READS};

            CREATE TEMP TABLE kept AS
            SELECT article, row_number() OVER (ORDER BY count(*) DESC, hash(article)) - 1 AS number
            FROM pairs GROUP BY article HAVING count(*) >= {min_readers} QUALIFY number < {max_articles};

            CREATE TEMP TABLE readers AS
            SELECT "user", row_number() OVER (ORDER BY max(latest) DESC, hash("user")) - 1 AS number
            FROM pairs SEMI JOIN kept USING (article) GROUP BY "user";
        """)
        entries = db.execute("""
            SELECT readers.number::INT AS reader, kept.number::INT AS article, coalesce(rating, 'NaN') AS rating
            FROM pairs JOIN kept USING (article) JOIN readers USING ("user")
            ORDER BY reader, latest DESC, hash(pairs."user", pairs.article)
        """).fetchnumpy()
        articles = db.execute("SELECT article FROM kept ORDER BY number").fetchall()
        readers = db.execute(f'SELECT "user" FROM readers ORDER BY number LIMIT {named_readers}').fetchall()
    reader, article, rating = (np.asarray(entries[name]) for name in ("reader", "article", "rating"))
    return Reads(SparseRows.of(reader, article, rating, 0), [id for (id,) in articles], [id for (id,) in readers])
