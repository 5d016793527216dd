"""Every article that a publisher has ever sent, by article key. The stream process alone writes it."""

from collections.abc import Iterator, Sequence

import msgspec

from scarec.records import Article
from scarec.signals.history import article_key
from scarec.storage.connection import Redis, key

_decode = msgspec.msgpack.Decoder(Article).decode


class Catalogue:
    def __init__(self, client: Redis, publisher: str) -> None:
        self._client, self._name = client, key(publisher, "catalogue")

    def by_key(self, keys: Sequence[int]) -> dict[int, Article]:
        stored = self._client.hmget(self._name, keys) if keys else []
        return {key: _decode(data) for key, data in zip(keys, stored, strict=True) if data}

    def by_id(self, ids: Sequence[str]) -> dict[str, Article]:
        return {article.id: article for article in self.by_key([article_key(id) for id in ids]).values()}

    def __iter__(self) -> Iterator[Article]:
        return (_decode(data) for _, data in self._client.hscan_iter(self._name, count=1000))

    def __len__(self) -> int:
        return int(self._client.hlen(self._name))
