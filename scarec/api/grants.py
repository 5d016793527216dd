"""The publishers that an ORP key may use beside its own: those that it made, and those that it was given."""

from scarec.api.keys import Key
from scarec.api.problems import Problem
from scarec.records import Document
from scarec.storage.log.log import Log
from scarec.storage.redis.connection import key as redis_key
from scarec.storage.snapshots.replica import Replica
from scarec.storage.snapshots.replicas import Replicas

DOCUMENT = "orp"  # held by the publisher, under the key's id
_CLAIM_SECONDS = 30  # far longer than it takes to log a grant


def grant(log: Log, key: Key, publisher: str) -> None:
    log.append(publisher, [Document(DOCUMENT, key.id, "{}")])


def granted(log: Log) -> dict[str, list[str]]:
    """Publishers by key id."""
    publishers: dict[str, list[str]] = {}
    for publisher in log.publishers():
        for id in log.documents(publisher).get(DOCUMENT, ()):
            publishers.setdefault(id, []).append(publisher)
    return publishers


def require_grant(log: Log, replicas: Replicas, key: Key, publisher: str, *, makes: bool) -> None:
    """A publisher that does not exist is open to any key, and goes to the first whose message `makes` it."""
    if _has_grant(replicas.cached(publisher), key):
        return
    replica, _ = replicas.fetch(publisher)
    is_new = replica.revision is None  # the first entry sets it, and of a publisher that a key makes, that is the grant
    if _has_grant(replica, key) or (is_new and not makes):
        return
    if not (is_new and _wins_claim(log, key, publisher)):
        raise Problem(
            403,
            f"This key neither made the publisher {publisher} nor was given it. "
            f'`POST /v1/keys` with {{"kind": "orp", "publishers": ["{publisher}"]}} makes a key that may use it',
        )
    grant(log, key, publisher)


def _has_grant(replica: Replica | None, key: Key) -> bool:
    return replica is not None and key.id in replica.snapshot.documents.get(DOCUMENT, ())


def _wins_claim(log: Log, key: Key, publisher: str) -> bool:
    """Of keys that find a publisher missing at the same moment, one wins, in all of its requests."""
    first = log.client.set(redis_key(publisher, "orp-claim"), key.id, nx=True, get=True, ex=_CLAIM_SECONDS)
    return first in (None, key.id.encode())
