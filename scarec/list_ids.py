"""A served list's id. It is signed and says how the list was made, so that a sighting or a click needs no look-up."""

import hmac
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from functools import lru_cache
from hashlib import blake2b
from random import getrandbits

import msgspec

OWN = "own"  # as a variant's strategy: the portal shows a list of its own, and reports what becomes of it

_ID = re.compile(r"([\w-]+)\.[0-9a-f]{16}([\w-]*)\.[0-9a-f]{16}", re.ASCII)  # origin, serial and forecast, signature


class Origin(msgspec.Struct, frozen=True, array_like=True, gc=False):
    strategy: str
    placement: str | None = None
    variant: str | None = None


def _text(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")


@lru_cache(1024)
def _packed(origin: Origin) -> str:
    return _text(msgspec.msgpack.encode(origin))


@lru_cache(1024)
def _unpacked(text: str) -> Origin:
    return msgspec.msgpack.decode(urlsafe_b64decode(text + "=="), type=Origin)


def contents(id: str) -> tuple[Origin, bytes] | None:
    """The origin and the forecast, unchecked. None if it is no id of a ScaRec list."""
    try:
        return (_unpacked(match[1]), urlsafe_b64decode(match[2] + "==")) if (match := _ID.fullmatch(id)) else None
    except ValueError:
        return None


class ListIds:
    def __init__(self, secret: bytes) -> None:
        self._keyed = blake2b(key=blake2b(secret, person=b"list ids").digest(), digest_size=8)

    def make(self, publisher: str, origin: Origin, forecast: bytes = b"") -> str:
        text = f"{_packed(origin)}.{getrandbits(64):016x}{_text(forecast)}"
        return f"{text}.{self._signature(publisher, text)}"

    def read(self, publisher: str, id: str) -> Origin | None:
        """None unless this service made the id, for this publisher."""
        text, _, signature = id.rpartition(".")
        if not hmac.compare_digest(signature.encode(), self._signature(publisher, text).encode()):
            return None
        return _unpacked(text.partition(".")[0])

    def _signature(self, publisher: str, text: str) -> str:
        signature = self._keyed.copy()
        signature.update(f"{publisher} {text}".encode())
        return signature.hexdigest()
