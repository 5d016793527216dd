"""The log's entries, as its followers read them."""

from collections.abc import Sequence
from io import BytesIO
from struct import Struct
from typing import Any, NamedTuple, Self

import msgspec

from scarec.records import ArticleChange, Complaint, Document, Engagement, HourlyCounts, Impression, ServedList
from scarec.signals.history import READ, pack_read
from scarec.signals.reads import REFERRED_AFTER, Reads


class Merge(msgspec.Struct, array_like=True):
    """All that `user` has done so far was done by `into`."""

    user: str
    into: str
    at: int | None = None


class Erasure(msgspec.Struct, array_like=True):
    hash: str  # of the reader's id, keyed
    at: int | None = None


Personal = Impression | Engagement | ServedList | Merge

KINDS: dict[type, bytes] = {
    ArticleChange: b"a",
    Impression: b"i",
    Engagement: b"e",
    ServedList: b"l",
    Complaint: b"c",
    Document: b"d",
    HourlyCounts: b"h",
    Merge: b"m",
    Erasure: b"x",
}
_DECODERS = {code: (kind, msgspec.msgpack.Decoder(list[kind])) for kind, code in KINDS.items()}  # type: ignore[valid-type]
_HEADER = Struct("<c?qqII")
_RETRY = 255
_SEQUENCE_BITS = 20


def to_position(stream_id: bytes | None) -> int:
    """Positions are Redis's stream ids as one number. They begin with wall time, so that none is ever used twice."""
    milliseconds, _, sequence = (stream_id or b"0-0").partition(b"-")
    return int(milliseconds) << _SEQUENCE_BITS | int(sequence)


def to_stream_id(position: int) -> str:
    return f"{position >> _SEQUENCE_BITS}-{position & ((1 << _SEQUENCE_BITS) - 1)}"


def arrival(position: int) -> int:
    return position >> _SEQUENCE_BITS


class Entry(NamedTuple):
    """One acknowledged write: events of one kind, their times stamped and retries dropped."""

    position: int
    offset: int  # bytes logged up to and with this entry
    kind: type
    restored: bool  # it came from the archive
    events: list[Any]
    lengths: bytes  # for impressions: how many earlier reads `earlier` holds for each
    earlier: bytes

    @classmethod
    def decode(cls, stream_id: bytes, data: bytes, skip: type | None = None) -> Self:
        code, restored, now, offset, size, marks = _HEADER.unpack_from(data)
        kind, decoder = _DECODERS[code]
        end = _HEADER.size + size
        events: list[Any] = [] if kind is skip else decoder.decode(data[_HEADER.size : end])
        lengths = data[end : end + marks]
        if _RETRY in lengths:
            events = [event for event, length in zip(events, lengths, strict=True) if length != _RETRY]
            lengths = lengths.replace(bytes([_RETRY]), b"")
        for event in events if kind is not HourlyCounts else ():
            if event.at is None:
                event.at = now
        return cls(to_position(stream_id), offset, kind, restored, events, lengths, data[end + marks :])


def reads_of(entries: Sequence[Entry]) -> Reads:
    """Entries of impressions as one batch for the counters."""
    impressions = [impression for entry in entries for impression in entry.events]
    lengths, histories = b"".join([e.lengths for e in entries]), b"".join([e.earlier for e in entries])
    if any(impression.previous for impression in impressions):
        lengths, histories = _with_previous(impressions, lengths, histories)
    return Reads.of(impressions, lengths, histories)


def _with_previous(impressions: list[Impression], lengths: bytes, histories: bytes) -> tuple[bytes, bytes]:
    """For a reader with no id, the article that they came from stands in for a history."""
    source, parts = BytesIO(histories), []
    for impression, length in zip(impressions, lengths, strict=True):
        parts.append(source.read(length * READ.itemsize))
        if impression.previous and not impression.user:
            parts[-1] = pack_read(Impression(impression.previous, at=(impression.at or 0) - REFERRED_AFTER))
    return bytes(len(part) // READ.itemsize for part in parts), b"".join(parts)
