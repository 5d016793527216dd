"""What the resources for placements, rules, experiments and feeds have in common."""

from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Struct, structs

from scarec.api.operation import Call
from scarec.api.problems import Fault, Problem
from scarec.recommend.query import Name, QueryError
from scarec.recommend.registry import Registry
from scarec.records import Document
from scarec.storage.documents import read_documents
from scarec.storage.log.log import Log
from scarec.times import format_time
from scarec.wording import form, in_words

T = TypeVar("T")

Duration = Annotated[str, Meta(pattern=form(r"^[1-9][0-9]{0,4}(s|m|h|d)$(?!\n)", "a duration such as 90s, 4h or 7d"))]


class Items(Struct, Generic[T]):
    items: list[T]


class Shelf(Generic[T]):
    """A publisher's documents of one kind, as they are now. Every worker holds them all, hence the limit."""

    def __init__(self, log: Log, call: Call, kind: str, as_type: type[T], limit: int = 200) -> None:
        self._log, self._publisher, self._kind, self._limit = log, call.publisher, kind, limit
        stored = log.documents(self._publisher).get(kind, {})
        self.all = {id: msgspec.json.decode(body, type=as_type) for id, body in stored.items()}

    def get(self, id: str) -> T:
        if id not in self.all:
            raise Problem(404, f"The publisher {self._publisher} has no such {self._kind}")
        return self.all[id]

    def put(self, id: str, document: T) -> None:
        if id not in self.all and len(self.all) >= self._limit:
            raise Problem(409, f"A publisher can have up to {self._limit} {self._kind}s. Delete one that is done with")
        self._log.append(self._publisher, [Document(self._kind, id, msgspec.json.encode(document).decode())])

    def delete(self, id: str) -> None:
        if (self._kind, id) not in read_documents(self._log.client, self._publisher).flaws:
            self.get(id)
        self._log.append(self._publisher, [Document(self._kind, id, None)])


def require_name(id: str) -> None:
    try:
        msgspec.convert(id, Name)
    except msgspec.ValidationError as error:
        raise Problem.of(400, Fault(in_words(error), "id")) from None


def require_strategy(registry: Registry, strategy: str | None, field: str) -> None:
    try:
        if strategy is not None:
            registry.get(strategy)
    except QueryError as error:
        raise Problem.of(422, Fault(str(error), field)) from None


def require_placement(log: Log, call: Call, placement: str | None) -> None:
    if placement is not None and placement not in log.documents(call.publisher).get("placement", {}):
        raise Problem.of(422, Fault("There is no such placement", "placement"))


def shown_fields(stored: Struct) -> dict[str, Any]:
    """Its fields as an answer gives them: times are stored as numbers, and shown as text."""
    fields = structs.asdict(stored).items()
    return {name: optional_time(value) if name.endswith("_at") else value for name, value in fields}


def optional_time(at: int | None) -> str | None:
    return None if at is None else format_time(at)
