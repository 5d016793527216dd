"""Logs a batch of records, each for its own publisher."""

from collections.abc import Iterable
from typing import cast

from msgspec import Struct

from scarec.api.conversions import name_articles
from scarec.api.operation import Call
from scarec.api.services import Services
from scarec.records import Engagement
from scarec.storage.log.log import Loggable
from scarec.storage.snapshots.replicas import RedisAway


class Accepted(Struct):
    accepted: int
    repeated: int  # dropped: retries, and late events of an erased reader


def write(services: Services, call: Call, events: Iterable[tuple[str | None, Loggable]]) -> Accepted:
    """Takes each event with the publisher that its record named, if any."""
    if services.replicas.away:
        raise RedisAway
    usual = call.publisher
    batches: dict[str, list[Loggable]] = {}
    for publisher, event in events:
        batches.setdefault(usual if publisher is None else call.key.publisher_for(publisher), []).append(event)
    total = repeats = 0
    for publisher, batch in batches.items():
        if isinstance(batch[0], Engagement):
            name_articles(services.store, publisher, cast(list[Engagement], batch))
        total, repeats = total + len(batch), repeats + services.store.log.append(publisher, batch).repeats
    return Accepted(total - repeats, repeats)
