"""The change log. The archive holds every version of every document."""

import msgspec

from scarec.statistics.reports import Change, Changes, ChangesReport
from scarec.statistics.source import Source
from scarec.times import format_time

KINDS = ["rule", "placement", "experiment", "feed"]

_CHANGES = """
    SELECT arrived, kind, id, body, lag(body) OVER (PARTITION BY kind, id ORDER BY position) AS before
    FROM documents WHERE list_contains($kinds, kind)
    QUALIFY body IS DISTINCT FROM before ORDER BY position DESC LIMIT $limit
"""


def changes(source: Source, question: Changes) -> ChangesReport:
    source.stream("documents", ["position", "arrived", "kind", "id", "body"], None)
    rows = source.rows(_CHANGES, kinds=KINDS, limit=question.limit)
    return ChangesReport([_change(*row) for row in rows])


def _change(at: int, kind: str, id: str, after: str | None, before: str | None) -> Change:
    stored = msgspec.json.decode(after or before or "{}")
    body = {name: format_time(v) if name.endswith("_at") else v for name, v in stored.items() if v not in (None, [])}
    return Change(format_time(at), kind, id, "created" if not before else "changed" if after else "deleted", body)
