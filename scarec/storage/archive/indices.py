"""The names, settings and mappings of the search server's indices.

All publishers share them: an index for each publisher, table and day would soon pass a node's limit on shards.
"""

from dataclasses import dataclass

import pyarrow as pa
from elasticsearch.dsl import Boolean, Double, Field, Float, Integer, Keyword, Long, Mapping, Text

from scarec.settings.sections import SearchSettings
from scarec.storage.archive.archive import LAYOUT_VERSION
from scarec.storage.archive.cluster import Json
from scarec.storage.archive.tables import SCHEMAS, TRAFFIC, Table
from scarec.times import DAY, format_time

# Only ever read back:
_UNSEARCHED = {"index", "id", "recommendation", "seen", "articles", "propensities", "view", "hash"}
_PROSE = {"update", "body", "message", "selection"}  # may be longer than a keyword can be
_FIELDS = {pa.int64(): Long, pa.int32(): Integer, pa.float32(): Float, pa.float64(): Double, pa.bool_(): Boolean}


def _field(column: pa.Field) -> Field:
    if column.name in _PROSE:
        return Text(index=False)
    kind = _FIELDS.get(getattr(column.type, "value_type", column.type), Keyword)
    field: Field = kind(index=False, doc_values=False) if column.name in _UNSEARCHED else kind()
    return field


@dataclass(frozen=True)
class Indices:
    settings: SearchSettings

    @property
    def span(self) -> int:
        return self.settings.partition_days * DAY

    def family(self, table: Table) -> str:
        return f"{self.settings.prefix}-v{LAYOUT_VERSION}-{table}"

    @property
    def label(self) -> str:
        """The name of a template that shapes no index, and carries the archive's format."""
        return f"{self.settings.prefix}-label"

    def of(self, *tables: Table) -> str:
        return ",".join(f"{self.family(table)}-*" for table in tables)

    def holding(self, table: Table, arrived: int) -> str:
        """Traffic is partitioned by arrival, so that retention drops whole indices."""
        part = format_time(arrived - arrived % self.span)[:10] if table in TRAFFIC else "all"
        return f"{self.family(table)}-{part}"

    def template(self, table: Table) -> Json:
        mapping = Mapping().meta("dynamic", "strict").field("publisher", Keyword())
        for column in SCHEMAS[table]:
            mapping.field(column.name, _field(column))
        settings = {
            "number_of_shards": self.settings.shards,
            "auto_expand_replicas": f"0-{self.settings.replicas}",
            "merge.policy.expunge_deletes_allowed": 0,  # one erased row is reason enough to rewrite a segment
        }
        return {
            "index_patterns": [self.of(table)],
            "priority": 200,
            "template": {"settings": {"index": settings}, "mappings": mapping.to_dict()},
        }
