"""A process's own copy of a publisher's snapshot, kept current from the base and the deltas in Redis."""

from itertools import islice
from threading import Lock, RLock

from msgspec import structs

from scarec.models.fitted import Manifest
from scarec.records import Article
from scarec.settings import Settings
from scarec.signals.packing import unpack
from scarec.signals.snapshot import Delta, Snapshot
from scarec.signals.state import Articles, Signals
from scarec.storage.catalogue import Catalogue
from scarec.storage.documents import read_documents
from scarec.storage.log.entries import to_position, to_stream_id
from scarec.storage.log.head import Head, read_heads
from scarec.storage.models import fetch_usable_model
from scarec.storage.redis.connection import Redis, key
from scarec.storage.snapshots.checkpoint_age import CheckpointAge

_PAGE = 64


class Replica:
    """One thread serves from it while another loads. Hold `lock` to use the snapshot."""

    def __init__(self, client: Redis, publisher: str, settings: Settings) -> None:
        self.publisher = publisher
        self.snapshot = Snapshot(Signals(settings.max_live_articles))
        self.lock = RLock()
        self.position = 0  # of the log, up to which the snapshot is folded
        self.generation = -1  # of the stored snapshot that it follows
        self.checkpoint_age = CheckpointAge()
        self._stands_in = False  # for a stored snapshot that cannot be read
        self.revision: bytes | None = None  # changes with the documents and takedowns
        self.synced: bytes | None = None  # changes with each sync
        self._client, self._settings = client, settings
        self._loading, self._loading_models = Lock(), Lock()
        self._tried: dict[str, Manifest] = {}

    def now(self) -> int:
        return self._settings.now(self.snapshot.signals.clock)

    def catch_up(self, revision: bytes | None) -> None:
        """Loads what has been folded since, and the documents too if Redis's `revision` is a new one."""
        with self._loading:
            # Takedowns are read before the deltas, so that one which is folded meanwhile is in one or the other.
            policy = self._read_documents() if revision != self.revision else None
            if not self.position or (policy and self._head().generation != self.generation):
                self._load_checkpoint()
            self._load_deltas()
            if policy:
                with self.lock:
                    self.snapshot.set_documents(*policy)
                self.revision = revision

    def catch_up_documents(self) -> None:
        """For the stream process, which makes the deltas itself."""
        if (revision := self._client.get(key(self.publisher, "revision"))) != self.revision:
            self.snapshot.set_documents(*self._read_documents())
            self.revision = revision
            self.load_models()

    def load_models(self) -> None:
        with self._loading_models:
            with self.lock:
                wanted = self.snapshot.decoded("model", Manifest)
            for name in {*wanted, *self._tried}:
                if (manifest := wanted.get(name)) == self._tried.get(name):
                    continue
                model = fetch_usable_model(self._client, self.publisher, manifest) if manifest else None
                if model or not manifest:  # with no sound version left, the one in memory is the best there is
                    with self.lock:
                        self.snapshot.set_model(name, model)
            self._tried = wanted

    def reset(self) -> None:
        """Starts again from the base."""
        with self._loading:
            self._load_checkpoint()

    def _read_documents(self) -> tuple[dict[str, dict[str, bytes]], frozenset[str]]:
        hidden = self._client.zrange(key(self.publisher, "hidden"), 0, -1)
        return read_documents(self._client, self.publisher).readable, frozenset(id.decode() for id in hidden)

    def _load_deltas(self) -> None:
        while not self._stands_in and (page := self._next_deltas()):
            for stream_id, fields in page:
                if to_position(fields[b"after"]) != self.position:  # trimmed, or Redis lost its last second
                    before = self.generation, self.position
                    self._load_checkpoint()
                    if before == (self.generation, self.position):
                        raise RuntimeError(f"The snapshot of {self.publisher} has a gap. `scarec rebuild` restores it.")
                    break
                delta = unpack(fields[b"delta"], Delta)
                with self.lock:
                    for step, revived in delta.steps:
                        self.snapshot.fold(step, revived.get)
                self.position = to_position(stream_id)
                self.checkpoint_age.add_delta(len(fields[b"delta"]))
            else:
                if len(page) < _PAGE:
                    return

    def _next_deltas(self) -> list[tuple[bytes, dict[bytes, bytes]]]:
        name = key(self.publisher, "deltas")
        return self._client.xrange(name, f"({to_stream_id(self.position)}", "+", _PAGE)  # type: ignore[no-any-return]

    def _head(self) -> Head:
        return read_heads(self._client, [self.publisher])[self.publisher]

    def _load_checkpoint(self) -> None:
        if (head := self._head()).is_readable:
            stream_id, packed = self._client.hmget(key(self.publisher, "base"), "position", "signals")
            signals = unpack(packed, Signals) if packed else Signals(head.max_live or self._settings.max_live_articles)
            position = to_position(stream_id)
        else:  # the stream process is about to make it anew
            signals = signals_of(Catalogue(self._client, self.publisher), self._settings.max_live_articles)
            position, packed = head.folded, None
        with self.lock:
            old = self.snapshot
            self.snapshot = Snapshot(signals, old.models, old.documents, old.hidden)
        self.position, self.checkpoint_age = position, CheckpointAge(len(packed or b""), signals.origin)
        self.generation, self._stands_in = head.generation, not head.is_readable


def without_text(article: Article) -> Article:
    return structs.replace(article, text=None)


def signals_of(catalogue: Catalogue, max_live: int) -> Signals:
    """The newest articles, with no reads."""
    signals, articles = Signals(max_live), map(without_text, catalogue)
    while batch := list(islice(articles, 1000)):
        signals.fold(Articles(batch), lambda key: None)
    return signals
