"""Making and revoking keys."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, structs

from scarec.api.keys import DOCUMENT, Key, key_id, new_key
from scarec.api.operation import ADMIN_ONLY, Call, Resource, operation
from scarec.api.problems import Problem
from scarec.records import Document, FieldError, Publisher
from scarec.times import format_time, wall_clock

WebOrigin = Annotated[str, Meta(pattern=r"^https?://(\*\.)?[A-Za-z0-9.\[\]:-]+$(?!\n)", max_length=256)]


class NewKey(Struct, forbid_unknown_fields=True):
    kind: Literal["server", "public", "orp"] = "server"
    publisher: Publisher | None = None
    name: Annotated[str, Meta(max_length=200)] = ""
    origins: Annotated[tuple[WebOrigin, ...], Meta(max_length=100)] = ()
    rate: Annotated[int, Meta(gt=0, le=1_000_000)] | None = None

    def __post_init__(self) -> None:
        if (self.kind == "public") != bool(self.origins):
            raise FieldError("origins", "Expected origins such as https://news.example for a public key, and no other")


class KeyList(Struct):
    keys: list[Key]


class Keys(Resource):
    path = "/v1/keys"

    @operation(ADMIN_ONLY, status=201)
    def on_post(self, call: Call, body: NewKey) -> Key:
        """Make a key

        A server key is limited to its publisher, a public key to that publisher's widget, and an ORP key to /orp.
        Only a public key can be looked up again.
        """
        publisher = call.publisher if body.publisher is None else str(body.publisher)
        text = new_key(body.kind, publisher)
        key = Key(
            key_id(text), body.kind, publisher, body.name, format_time(wall_clock()), body.origins, body.rate, text
        )
        stored = key if key.kind == "public" else structs.replace(key, key=None)
        self.services.log.append(publisher, [Document(DOCUMENT, key.id, msgspec.json.encode(stored).decode())])
        return key

    @operation(ADMIN_ONLY)
    def on_get(self, call: Call) -> KeyList:
        """List a publisher's keys"""
        stored = self.services.log.documents(call.publisher).get(DOCUMENT, {})
        return KeyList([msgspec.json.decode(body, type=Key) for body in stored.values()])


class OneKey(Resource):
    path = "/v1/keys/{id}"

    @operation(ADMIN_ONLY, status=204)
    def on_delete(self, call: Call, id: str) -> None:
        """Revoke a key

        Every worker refuses it within a second.
        """
        if id not in self.services.log.documents(call.publisher).get(DOCUMENT, {}):
            raise Problem(404, f"The publisher {call.publisher} has no such key")
        self.services.log.append(call.publisher, [Document(DOCUMENT, id, None)])
