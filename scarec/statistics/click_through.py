"""What became of the lists that were served.

All that a list earns counts at the time of the list. A list with a click was seen.
A position was seen if its article was reported as seen, or the list was with no article named.
A rate is the share of lists with a click, so a list whose every card is clicked weighs no more than any other.
"""

from msgspec import structs

from scarec.statistics.outcomes import EARNINGS, join_outcomes, totals
from scarec.statistics.reports import Clicks, ClickThrough, ClickThroughReport
from scarec.statistics.source import Source
from scarec.times import format_time

# Lists are grouped by their shape first, so that only the groups need spreading over their positions.
_CLICK_THROUGH = """
    WITH shapes AS (
        SELECT {columns} length, seen, {seen_positions} AS seen_positions, held, earned, count(*) AS lists
        FROM (SELECT * REPLACE ("at" - ("at" - $since) % $step AS "at") FROM outcomes)
        WHERE $placement IS NULL OR placement = $placement GROUP BY ALL
    ), spread AS (
        SELECT *, list_filter(earned, lambda e: position IS NULL OR e.article = card) AS here
        FROM (
            SELECT * EXCLUDE (held), held[position] AS card
            FROM (SELECT *, unnest(if($positions, generate_series(1, length), [NULL])) AS position FROM shapes)
        )
    )
    SELECT {groups} sum(lists), sum(lists * if(position IS NULL, seen, list_contains(seen_positions, position))::INT),
        sum(lists * least(clicks, 1)), {sums}
    FROM (SELECT *, {totals} FROM spread) GROUP BY ALL ORDER BY ALL
"""
_FIGURES = 3 + len(EARNINGS)


def click_through(source: Source, question: ClickThrough) -> ClickThroughReport:
    steps = source.steps(question.period, question.step)
    names = ["at" if name == "time" else name for name in dict.fromkeys(question.by)]
    join_outcomes(source, ["at", "placement", "variant"], steps.start, steps.stop, "position" in names)
    sql = _CLICK_THROUGH.format(
        columns="".join(f'"{name}", ' for name in names if name != "position"),
        seen_positions="seen_positions" if "position" in names else "[]",
        groups="".join(f'"{name}", ' for name in names),
        sums=", ".join(f"sum(lists * {name})" for name in EARNINGS),
        totals=totals("here"),
    )
    options = {"placement": question.placement, "positions": "position" in names}
    rows = source.rows(sql, since=steps.start, step=steps.step, **options)
    counts = {row[:-_FIGURES]: [figure or 0 for figure in row[-_FIGURES:]] for row in rows}
    if names == ["at"]:
        counts = {(at,): counts.get((at,), [0] * _FIGURES) for at in steps}

    items = []
    for group, (served, seen, clicked, clicks, bounces, seconds, conversions, value) in counts.items():
        figures = Clicks(
            served=served,
            seen=seen,
            clicks=round(clicks),
            rate=clicked / served if served else None,
            seen_rate=clicked / seen if seen else None,
            bounces=round(bounces),
            seconds=round(seconds, 1),
            conversions=round(conversions),
            value=round(value, 6),
        )
        labels = {name: format_time(label) if name == "at" else label for name, label in zip(names, group, strict=True)}
        items.append(structs.replace(figures, **labels))
    return ClickThroughReport(items)
