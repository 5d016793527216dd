"""A publisher's documents as Redis holds them. One that cannot be read is left out, and the others stay in force."""

from typing import NamedTuple

import msgspec

from scarec.models.fitted import Manifest
from scarec.recommend.newsroom.experiments import Experiment
from scarec.recommend.newsroom.placements import Placement
from scarec.recommend.newsroom.rules import Rule
from scarec.storage.redis.connection import Redis, key
from scarec.storage.redis.polls import Feed

_TYPES = {"rule": Rule, "placement": Placement, "experiment": Experiment, "feed": Feed, "model": Manifest}
_DECODERS = {kind: msgspec.json.Decoder(type).decode for kind, type in _TYPES.items()}


class Documents(NamedTuple):
    readable: dict[str, dict[str, bytes]]  # JSON by kind and id
    flaws: dict[tuple[str, str], str]


def read_documents(client: Redis, publisher: str) -> Documents:
    found = Documents({}, {})
    for name, body in sorted(client.hgetall(key(publisher, "documents")).items()):
        kind, _, id = name.decode().partition("/")
        try:
            _DECODERS.get(kind, msgspec.json.decode)(body)
            found.readable.setdefault(kind, {})[id] = body
        except ValueError as error:
            found.flaws[kind, id] = str(error)
    return found
