"""A publisher's documents: small, kept for good, and known to every worker."""

from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

import msgspec

from scarec.records import Document
from scarec.storage.redis import keys
from scarec.storage.store import Store

T = TypeVar("T")


class NoSuchDocument(LookupError):
    pass


class Conflict(Exception):
    """The document was changed since it was read, or there are too many."""


class Kind(NamedTuple, Generic[T]):
    name: str
    type: type[T]
    limit: int | None = None  # every worker holds them all


def stored_documents(store: Store, publisher: str) -> dict[str, dict[str, bytes]]:
    """JSON by kind and id."""
    found: dict[str, dict[str, bytes]] = {}
    for name, body in sorted(store.client.hgetall(keys.DOCUMENTS.of(publisher)).items()):
        kind, _, id = name.decode().partition("/")
        found.setdefault(kind, {})[id] = body
    return found


class Documents(Generic[T]):
    """Those of one kind, as they were when this was made. One that cannot be read is in `flaws`, and not in force."""

    def __init__(self, store: Store, publisher: str, kind: Kind[T]) -> None:
        self._log, self._publisher, self._kind = store.log, publisher, kind
        self._stored = stored_documents(store, publisher).get(kind.name, {})
        self.all: dict[str, T] = {}
        self.flaws: dict[str, str] = {}
        for id, body in self._stored.items():
            try:
                self.all[id] = msgspec.json.decode(body, type=kind.type)
            except ValueError as error:
                self.flaws[id] = (
                    f"The {kind.name} {id} cannot be read, and is not in force. Delete or replace it. ({error!s:.200})"
                )

    def get(self, id: str) -> T:
        with suppress(KeyError):
            return self.all[id]
        raise NoSuchDocument(f"The publisher {self._publisher} has no such {self._kind.name}")

    def put(self, id: str, document: T) -> None:
        """Whatever is there by now."""
        self._log.append(self._publisher, [self._entry(id, document)])

    def compare_and_set(self, id: str, document: T) -> None:
        """For a change that follows from what was read: the document must still be as it was, or still be absent."""
        if not self._log.put_if(self._publisher, self._entry(id, document), self._stored.get(id)):
            raise Conflict(f"Someone else has just changed this {self._kind.name}. Look at it again")

    def delete(self, id: str) -> None:
        if id not in self.flaws:
            self.get(id)
        self._log.append(self._publisher, [Document(self._kind.name, id, None)])

    def _entry(self, id: str, document: T) -> Document:
        name, _, limit = self._kind
        if limit and id not in self._stored and len(self._stored) >= limit:
            raise Conflict(f"A publisher can have up to {limit} {name}s. Delete one that is done with")
        return Document(name, id, msgspec.json.encode(document).decode())
