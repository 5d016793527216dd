"""A publisher in memory: the production signals and facade, with no Redis between them."""

from collections import defaultdict

from scarec.recommend.facade import Facade
from scarec.recommend.query import Query
from scarec.recommend.request import Reader
from scarec.records import Article, Impression
from scarec.settings import Settings
from scarec.signals.history import READ, article_key, pack_read, unpack_history
from scarec.signals.reads import LOOKBACK, Reads
from scarec.signals.snapshot import Snapshot
from scarec.signals.state import Articles, Signals
from scarec.times import MINUTE

NOON = 1_800_014_400_000  # 2027-01-15T12:00:00Z


class Site:
    def __init__(self, now=NOON, max_live=50_000, **environment):
        self.now = now
        self.snapshot = Snapshot(Signals(max_live))
        self.facade = Facade(Settings.read({"SCAREC_EXPLORATION_SHARE": "0"} | environment))
        self.catalogue = {}
        self.histories = defaultdict(bytes)

    def publish(self, *ids, **fields):
        fields.setdefault("published_at", self.now - 30 * MINUTE)
        self.put(*(Article(id, **fields) for id in ids))

    def put(self, *articles):
        self.catalogue |= {article_key(article.id): article for article in articles}
        self.snapshot.fold(Articles(list(articles)), self.catalogue.get)

    def fold(self, impressions):
        earlier = []
        for impression in impressions:
            earlier.append(self.histories[impression.user][-LOOKBACK * READ.itemsize :])
            if impression.user:
                self.histories[impression.user] += pack_read(impression)
        lengths = bytes(len(reads) // READ.itemsize for reads in earlier)
        self.snapshot.fold(Reads.of(impressions, lengths, b"".join(earlier)), self.catalogue.get)

    def read(self, *articles, user=None, times=1, ago=MINUTE, **context):
        """Each of `times` readers opens the articles in turn, a second apart."""
        users = [user or f"reader {len(self.histories) + i}" for i in range(times)]
        at = self.now - ago
        self.fold([Impression(id, u, at + 1000 * i, context) for u in users for i, id in enumerate(articles)])

    def answer(self, **query):
        reader = Reader(unpack_history(self.histories.get(query.get("user"), b"")))
        return self.facade.recommend(Query(**query), reader, self.snapshot, self.now)

    def ids(self, **query):
        return [article.id for article in self.answer(**query).articles]

    def scores(self, **query):
        answer = self.answer(**query)
        return {article.id: score for article, score in zip(answer.articles, answer.scores, strict=True)}
