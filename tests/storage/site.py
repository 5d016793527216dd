"""A publisher on a real Redis, whose stream process and archiver are run by hand."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from threading import Event

from scarec.privacy.export import ReaderExporter
from scarec.privacy.rows import ReaderRows
from scarec.signals.history import article_keys, unpack_history
from scarec.signals.text.analysis import Analyser
from scarec.storage.archive.opening import open_archive
from scarec.storage.archive.rebuild import Rebuild
from scarec.storage.readers.histories import Histories
from scarec.storage.redis import keys
from scarec.storage.snapshots.replica import Replica
from scarec.storage.store import Store
from scarec.stream.archiver import Archiver
from scarec.stream.folding import Folding, Overtaken
from scarec.stream.remake import Remake
from scarec.times import wall_clock
from tests.storage.archive.rows import stored

T = 1_506_823_200_000  # the start of an hour in 2017


class Site:
    def __init__(self, settings, publisher):
        self.settings, self.publisher = settings, publisher
        self.store, self.archive = Store(settings), open_archive(settings)

    def write(self, *events):
        for event in events:
            self.store.log.append(self.publisher, [event])
        self.settle()

    def settle(self):
        archiver = Archiver(self.settings)
        while archiver.step([self.publisher], {self.publisher}):
            pass
        self.fold()

    @contextmanager
    def followed(self):
        """As if both processes were running."""
        stop = Event()

        def follow():
            while not stop.wait(0.01):
                with suppress(Overtaken):
                    self.settle()

        with ThreadPoolExecutor() as pool:
            following = pool.submit(follow)
            try:
                yield
            finally:
                stop.set()
                following.result()

    def lose_redis(self):
        self.store.client.delete(*self.store.client.keys(keys.Key("*", "", "").of(self.publisher)))

    def rebuild(self, advance=lambda events: None):
        with self.followed():
            Rebuild(self.store, self.archive, self.publisher).run(advance)
        self.settle()

    def sweep(self, settled=None):
        while Histories(self.store, self.publisher).sweep(settled or wall_clock()):
            pass

    def erase(self, *users):
        """With the job's work on the archive."""
        self.store.log.erase(self.publisher, users)
        self.settle()
        rows = ReaderRows(self.store, self.archive, self.publisher, users)
        rows.bar_former_ids()
        rows.erase()
        self.settle()

    def remake(self):
        self.settle()
        Remake(self.store, self.publisher).run(nullcontext)
        self.settle()

    def export(self, user, **bounds):
        return ReaderExporter(self.store, self.archive, self.publisher, user).export(**bounds)

    def fold(self):
        folder = Folding(self.store, self.publisher, Analyser(None))
        while folder.position == (head := self.store.head(self.publisher)).folded < head.logged:
            folder.fold()
        self.store.followers.trim(self.publisher)

    def rows(self, table="impressions"):
        return stored(self.archive, self.publisher, table)

    def snapshot(self):
        replica = Replica(self.store, self.publisher)
        replica.catch_up(b"any")
        return replica.snapshot

    def reads(self, article, window, segment=""):
        signals = self.snapshot().signals
        counts = signals.windows.reads(segment, signals.segments, signals.clock, window, signals.live.capacity)
        return counts[signals.live.slots(article_keys([article]))[0]]

    def history(self, user):
        return unpack_history(self.store.client.get(keys.HISTORY.of(self.publisher, user)) or b"")
