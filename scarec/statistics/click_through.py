"""What became of the lists that were served.

A click counts once, at the time of its list, and only if its article was in that list. A list with a click was seen.
A position was seen if its article was reported as seen, or the list was with no article named.
A rate is the share of lists with a click, so a list whose every card is clicked weighs no more than any other.
"""

from msgspec import structs

from scarec.statistics.reports import Clicks, ClickThrough, ClickThroughReport
from scarec.statistics.source import Source
from scarec.times import format_time

_REACTIONS = """
    CREATE TABLE reactions AS
    SELECT hash(recommendation) AS list, hash(article) AS article, true AS clicked, [hash(article)] AS cards
    FROM impressions WHERE recommendation IS NOT NULL
    UNION ALL
    SELECT hash(recommendation), hash(article), article IS NOT NULL AND seconds IS NULL AND scroll IS NULL,
        if(article IS NULL, {cards}, [hash(article)])
    FROM engagements WHERE recommendation IS NOT NULL
"""
_OUTCOMES = """
    CREATE TEMP VIEW outcomes AS
    SELECT lists.* EXCLUDE (articles), len(articles) AS length, viewed.list IS NOT NULL AS seen,
        CASE WHEN viewed.list IS NULL THEN [] WHEN whole THEN generate_series(1, len(articles))
        ELSE list_filter(generate_series(1, len(articles)), lambda n: list_contains(cards, hash(articles[n])))
        END AS seen_positions,
        CASE WHEN clicks.list IS NULL THEN []
        ELSE list_filter(generate_series(1, len(articles)), lambda n: list_contains(chosen, hash(articles[n])))
        END AS positions
    FROM lists
    LEFT JOIN (
        SELECT list, bool_or(coalesce(len(cards), 0) = 0) AS whole, flatten(list(cards)) AS cards
        FROM reactions GROUP BY list
    ) AS viewed ON viewed.list = hash(id)
    LEFT JOIN (SELECT list, list(DISTINCT article) AS chosen FROM reactions WHERE clicked GROUP BY list) AS clicks
        ON clicks.list = hash(id)
"""
# Lists are grouped by their shape first, so that only the groups need spreading over their positions.
_CLICK_THROUGH = """
    WITH shapes AS (
        SELECT {columns} length, seen, {seen_positions} AS seen_positions, positions, count(*) AS lists
        FROM (SELECT * REPLACE ("at" - ("at" - $since) % $step AS "at") FROM outcomes)
        WHERE $placement IS NULL OR placement = $placement GROUP BY ALL
    ), spread AS (
        SELECT *, if(position IS NULL, len(positions), list_contains(positions, position)::INT) AS clicks
        FROM (SELECT *, unnest(if($positions, generate_series(1, length), [NULL])) AS position FROM shapes)
    )
    SELECT {groups} sum(lists), sum(lists * if(position IS NULL, seen, list_contains(seen_positions, position))::INT),
        sum(lists * clicks), sum(lists * least(clicks, 1))
    FROM spread GROUP BY ALL ORDER BY ALL
"""


def join_outcomes(source: Source, columns: list[str], since: int, until: int | None, by_card: bool = False) -> None:
    """Makes the view `outcomes`: each list's `columns`, its length, whether it was seen, and the positions clicked."""
    source.stream("impressions", ["article", "recommendation"], since)
    source.stream("engagements", ["article", "recommendation", "seconds", "scroll", *["seen"] * by_card], since)
    source.rows(_REACTIONS.format(cards="list_transform(seen, lambda id: hash(id))" if by_card else "[]"))
    source.stream("lists", ["id", "articles", *columns], since, until)
    source.rows(_OUTCOMES)


def click_through(source: Source, question: ClickThrough) -> ClickThroughReport:
    steps = source.steps(question.period, question.step)
    names = ["at" if name == "time" else name for name in dict.fromkeys(question.by)]
    join_outcomes(source, ["at", "placement", "variant", "strategy"], steps.start, steps.stop, "position" in names)
    sql = _CLICK_THROUGH.format(
        columns="".join(f'"{name}", ' for name in names if name != "position"),
        seen_positions="seen_positions" if "position" in names else "[]",
        groups="".join(f'"{name}", ' for name in names),
    )
    options = {"placement": question.placement, "positions": "position" in names}
    counts = {row[:-4]: row[-4:] for row in source.rows(sql, since=steps.start, step=steps.step, **options)}
    if names == ["at"]:
        counts = {(at,): counts.get((at,), (0, 0, 0, 0)) for at in steps}

    items = []
    for group, (served, seen, clicks, clicked) in counts.items():
        totals = Clicks(
            served=served or 0,
            seen=seen or 0,
            clicks=clicks or 0,
            rate=clicked / served if served else None,
            seen_rate=clicked / seen if seen else None,
        )
        values = {name: format_time(value) if name == "at" else value for name, value in zip(names, group, strict=True)}
        items.append(structs.replace(totals, **values))
    return ClickThroughReport(items)
