"""From format 1 to 2.

In format 1, posting `recommendable: true` undid a takedown, an ORP key could write to any publisher, an erasure was
dated by its position, and a feed's copy of a page was an article of its own. There was no journal and no settled clock.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec
import pyarrow as pa

from scarec.records import ArticleChange, Document
from scarec.storage.archive.base import Archive
from scarec.storage.archive.tables import SCHEMAS, Table
from scarec.storage.catalogue import Catalogue
from scarec.storage.clock import CLOCK
from scarec.storage.connection import key
from scarec.storage.entries import Entry, time_of, to_position
from scarec.storage.journal import Removal
from scarec.storage.log import Log, LogFull
from scarec.storage.removals import Removals
from scarec.storage.tombstones import pack_removal
from scarec.times import DAY, parse_time

_AFTER_THE_ENTRY = 2**30  # added to a row's index
_ORP_TABLES: tuple[Table, ...] = ("articles", "errors", "impressions")


def upgrade_redis(log: Log) -> None:
    heads = log.heads(log.publishers())
    if latest := max((time_of(head.logged) for head in heads.values()), default=0):
        log.client.hsetnx(CLOCK, "wall", latest)
        log.client.hsetnx(CLOCK, "settled", latest)
    orp_keys = _orp_keys(body for name in heads for body in log.documents(name).get("key", {}).values())
    for publisher, head in heads.items():
        _date_erasures(log, publisher)
        Catalogue(log.client, publisher).join_pages()
        entries = list(_entries(log, publisher, min(head.folded, head.archived)))
        _spell_out_logged_verdicts(log, publisher, entries)
        Removals(log, publisher).keep()
        if any(getattr(event, "source", "") == "orp" for entry in entries for event in entry.events):
            _grant(log, publisher, orp_keys)


def upgrade_archive(log: Log, archive: Archive, publisher: str) -> None:
    _spell_out_archived_restores(archive, publisher)
    Removals(log, publisher).take_from(archive)
    sources = (batch["source"] for table in _ORP_TABLES for batch in archive.scan(publisher, table, ["source"]))
    if publisher.isdecimal() and any("orp" in column.unique().to_pylist() for column in sources):
        rows = (row for name in archive.publishers() for b in archive.scan(name, "documents") for row in b.to_pylist())
        _grant(log, publisher, _orp_keys(row["body"] for row in rows if row["kind"] == "key" and row["body"]))


def _date_erasures(log: Log, publisher: str) -> None:
    for hash, stored in log.client.hscan_iter(name := key(publisher, "erased"), count=1000):
        if b" " not in stored:
            position = to_position(stored)
            log.client.hset(name, hash, pack_removal(Removal("reader", hash, position, time_of(position))))


def _entries(log: Log, publisher: str, after: int) -> Iterator[Entry]:
    """Only what the steps look at is kept, as a log can be long."""
    while entries := log.read(publisher, after):
        after = entries[-1].position
        for entry in entries:
            yield (
                entry
                if entry.kind in (ArticleChange, Document)
                else entry._replace(events=entry.events[:1], earlier=b"")
            )


def _spell_out_logged_verdicts(log: Log, publisher: str, entries: list[Entry]) -> None:
    latest: dict[tuple[str, str], Removal] = {}
    for entry in (entry for entry in entries if not entry.restored):
        for event in entry.events:
            if isinstance(event, Document) and event.kind == "key" and event.body is None:
                latest["key", event.id] = Removal("key", event.id, entry.position, entry.arrived)
            elif isinstance(event, ArticleChange) and (
                event.takedown or _undid(event.source, event.update.recommendable)
            ):
                id = event.update.id
                latest["article", id] = Removal("article", id, entry.position, entry.arrived, not event.takedown)
    for removal in latest.values():
        if removal.undone:
            with suppress(LogFull):  # it is being rebuilt, from an archive that has all of its log
                log.append_again(publisher, removal)
    Removals(log, publisher).note(latest.values())


def _spell_out_archived_restores(archive: Archive, publisher: str) -> None:
    withdrawn: dict[str, bool] = {}
    restores = []
    updated: dict[str, int] = {}
    for rows in archive.in_order(publisher, "articles", 10_000):
        for row in rows.to_pylist():
            id, update = row["id"], msgspec.json.decode(row["update"])
            if (at := update.get("updated_at")) is not None:
                if parse_time(at) < updated.get(id, 0) <= row["arrived"] + DAY:
                    continue  # it was superseded, and undid nothing
                updated[id] = parse_time(at)
            if row["takedown"]:
                withdrawn[id] = True
            elif _undid(row["source"], update.get("recommendable")) and withdrawn.pop(id, False):
                bare = msgspec.json.encode({"id": id}).decode()
                restores.append(row | {"index": row["index"] + _AFTER_THE_ENTRY, "source": "restore", "update": bare})
    archive.append(publisher, "articles", pa.Table.from_pylist(restores, SCHEMAS["articles"]))


def _undid(source: str, recommendable: object) -> bool:
    return source == "api" and recommendable is True


def _orp_keys(bodies: Iterable[bytes | str]) -> set[str]:
    return {found["id"] for found in map(msgspec.json.decode, bodies) if found["kind"] == "orp"}


def _grant(log: Log, publisher: str, keys: set[str]) -> None:
    for id in sorted(keys - log.documents(publisher).get("orp", {}).keys()):
        log.append(publisher, [Document("orp", id, "{}")])
