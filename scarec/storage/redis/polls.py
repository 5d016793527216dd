"""The feeds that an admin has named, and how their polls went. Only the feeds themselves are logged."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from scarec.records import FieldError
from scarec.signals.links import link_id
from scarec.storage.redis.connection import Redis, key


class Feed(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    url: Annotated[str, Meta(max_length=2000, description="Of RSS, Atom, a news sitemap or a sitemap index.")]
    category: Annotated[str, Meta(max_length=256, description="For entries that name none.")] | None = None
    language: Annotated[str, Meta(max_length=35, description="For entries that name none.")] | None = None

    def __post_init__(self) -> None:
        if link_id(self.url) is None or not urlsplit(self.url).hostname:
            raise FieldError("url", "Expected an address that starts with http:// or https://")


class Poll(Struct, frozen=True):
    """The outcome of a feed's latest poll."""

    status: Literal["waiting", "ok", "failed"] = "waiting"
    error: str | None = None
    format: str | None = None
    title: str | None = None
    polled_at: int | None = None
    changed_at: int | None = None  # when it last brought a new or changed article
    articles: int = 0
    skipped: int = 0


class Polls:
    def __init__(self, client: Redis, publisher: str) -> None:
        self._client = client
        self._polls, self._memories, self._claims = (key(publisher, f"feeds:{n}") for n in ("polls", "memory", ""))

    def get(self, id: str) -> Poll:
        return msgspec.json.decode(self._client.hget(self._polls, id) or b"{}", type=Poll)

    def all(self) -> dict[str, Poll]:
        stored = self._client.hgetall(self._polls)
        return {id.decode(): msgspec.json.decode(poll, type=Poll) for id, poll in stored.items()}

    def memory(self, id: str) -> bytes | None:
        """What the last poll left for the next one."""
        return self._client.hget(self._memories, id)  # type: ignore[no-any-return]

    def record(self, id: str, poll: Poll, memory: bytes | None = None) -> None:
        if memory is not None:
            self._client.hset(self._memories, id, memory)
        self._client.hset(self._polls, id, msgspec.json.encode(poll))

    def forget(self, id: str) -> None:
        self._client.hdel(self._memories, id)
        self._client.hdel(self._polls, id)
        self.make_due(id)

    def claim(self, id: str, interval: int) -> bool:
        """True once in each interval, for one of however many processes ask."""
        self._client.pexpire(self._claims + id, interval, lt=True)  # it would last as long as the clock has gone back
        return bool(self._client.set(self._claims + id, "", nx=True, px=interval))

    def make_due(self, id: str) -> None:
        self._client.delete(self._claims + id)
