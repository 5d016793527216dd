"""A served list's id. It is signed and says how the list was made, so that a click needs no look-up."""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from functools import lru_cache
from hashlib import blake2b
from random import getrandbits

import msgspec


class Origin(msgspec.Struct, frozen=True, array_like=True, gc=False):
    strategy: str
    placement: str | None = None
    variant: str | None = None


@lru_cache(1024)
def _packed(origin: Origin) -> str:
    return urlsafe_b64encode(msgspec.msgpack.encode(origin)).decode().rstrip("=")


class ListIds:
    def __init__(self, secret: bytes) -> None:
        self._keyed = blake2b(key=blake2b(secret, person=b"list ids").digest(), digest_size=8)

    def make(self, publisher: str, origin: Origin) -> str:
        text = f"{_packed(origin)}.{getrandbits(64):016x}"
        return f"{text}.{self._signature(publisher, text)}"

    def read(self, publisher: str, id: str) -> Origin | None:
        """None unless this service made the id, for this publisher."""
        text, _, signature = id.rpartition(".")
        if not hmac.compare_digest(signature.encode(), self._signature(publisher, text).encode()):
            return None
        return msgspec.msgpack.decode(urlsafe_b64decode(text.partition(".")[0] + "=="), type=Origin)

    def _signature(self, publisher: str, text: str) -> str:
        signature = self._keyed.copy()
        signature.update(f"{publisher} {text}".encode())
        return signature.hexdigest()
