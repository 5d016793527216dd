"""Reads over time, and the articles that got most of them."""

from collections.abc import Callable, Mapping, Sequence

from scarec.records import Article
from scarec.statistics.reports import Moment, MostRead, MostReadReport, ReadArticle, Traffic, TrafficReport
from scarec.statistics.source import Source
from scarec.times import SECOND, format_time

_TRAFFIC = """
    WITH grouped AS MATERIALIZED (
        SELECT "at", reader, count(*) AS reads, count(recommendation) AS clicks
        FROM (
            SELECT "at" - ("at" - $since) % $step AS "at", if(user IS NULL, NULL, hash(user)) AS reader, recommendation
            FROM impressions WHERE counted
        )
        GROUP BY GROUPING SETS (("at"), (reader))
    )
    SELECT "at", sum(reads), sum(clicks), count(reader) FROM grouped GROUP BY "at"
"""
_MOST_READ = """
    SELECT article, count(*) AS reads, count(recommendation) FROM impressions WHERE counted
    GROUP BY article ORDER BY reads DESC, article LIMIT $limit
"""


def traffic(source: Source, question: Traffic) -> TrafficReport:
    steps = source.steps(question.period, question.step)
    source.stream("impressions", ["at", "user", "recommendation", "counted"], steps.start, steps.stop)
    counts = {at: rest for at, *rest in source.rows(_TRAFFIC, since=steps.start, step=steps.step)}
    reads, _, readers = counts.get(None, (0, 0, 0))
    moments = [Moment(format_time(at), *counts.get(at, (0, 0))[:2]) for at in steps]
    return TrafficReport(steps.step // SECOND, reads, readers, moments)


def most_read(
    source: Source, question: MostRead, look_up: Callable[[Sequence[str]], Mapping[str, Article]]
) -> MostReadReport:
    source.stream("impressions", ["article", "recommendation", "counted"], source.now - question.period)
    rows = source.rows(_MOST_READ, limit=question.limit)
    known = look_up([id for id, *_ in rows])
    counted = [(known.get(id) or Article(id), reads, clicks) for id, reads, clicks in rows]
    return MostReadReport([ReadArticle(a.id, a.title, a.url, a.image, a.category, *counts) for a, *counts in counted])
