"""A made-up portal that uses all that a released ScaRec stores, and remembers what it sent and was told."""

import json
import random
from collections import Counter

import httpx

from scarec.times import SECOND, wall_clock
from tests.importers import orp_messages
from tests.models.similarity import planted
from tests.servers import eventually

PUBLISHERS = ("daily", "Weekly")  # with the same ids for different things
PLATFORM, NUMBERED = "700", "800"  # made by an ORP key, and by the JSON API
TRAINED, POISONED, BAD_RULE = "library", "poisoned", "bad-rule"
MODELS = {"similarity": "similar-readers", "als": "als"}  # and a strategy that needs each

ORIGIN = "https://news.example"
STORIES = [f"story-{number}" for number in range(8)]
OPENER, SEQUEL = "opener/ü", "sequel"
UNCOUNTED = "diary"  # read by those who are erased, whose reads may or may not stay in the counts
HUGE = 10**299
STALE = {"id": "stale", "recommendable": True, "updated_at": "2020-01-01T00:00:00Z"}  # too old to undo a takedown


def call(service, method, path, publisher, body=None):
    answer = service.http.request(method, path, params={"publisher": publisher}, json=body)
    assert answer.is_success, f"{method} {path} for {publisher}: {answer.status_code} {answer.text}"
    return answer.json() if answer.content else None


def article_path(id):
    return f"/v1/articles/{id.replace('/', '%2F')}"


def push(service, key, publisher, item):
    """The status of an ORP item update."""
    message = {"type": "item_update", "body": json.dumps(orp_messages.item(item, publisher))}
    return httpx.post(f"{service.url}/orp/{key}", data=message, timeout=60).status_code


def variants(service, publisher):
    lists = (service.get("/v1/recommendations", publisher=publisher, placement="footer", user=n) for n in range(30))
    return [answer["variant"] for answer in lists]


class Portal:
    def __init__(self, service):
        self._service = service
        self.reads = {publisher: [] for publisher in PUBLISHERS}
        self.unfolded_reads = [{"id": f"late-{n}", "user": "latecomer", "article": STORIES[n]} for n in range(3)]
        self.engagement = {"id": "engaged", "user": "reader-0", "article": "story-0", "seconds": 48, "scroll": 0.5}
        self.keys, self.articles, self.readers, self.documents, self.variants, self.trained = {}, {}, {}, {}, {}, {}

    def use(self):
        self._train()
        for publisher in PUBLISHERS:
            self._publish(publisher)
            self._read(publisher)
            self._edit(publisher)
        self._make_keys()
        self._service.sync()
        for publisher in PUBLISHERS:
            self._remember(publisher)

    def erase(self):
        """Returns the job."""
        return call(self._service, "DELETE", "/v1/users/erased", "daily")

    def poison(self):
        """The release takes these numbers, cannot read them back, and stops following the publisher's log."""
        service = self._service
        for publisher in (POISONED, BAD_RULE):
            service.post("articles", {"id": "before"}, publisher)
        service.sync()
        service.post("articles", {"id": "huge", "tags": [HUGE]}, POISONED)
        service.post("articles", {"id": "after"}, POISONED)
        service.post("impressions", {"user": "ann", "article": "after"}, POISONED)
        call(service, "POST", "/v1/rules", BAD_RULE, {"action": "block", "article": "blocked"})
        service.post("articles", {"id": "blocked"}, BAD_RULE)
        service.http.post("/v1/rules", params={"publisher": BAD_RULE}, json={"action": "block", "tag": HUGE})

    def leave_in_the_log(self):
        """For while nothing follows the log."""
        self._service.post("articles", [{"id": id} for id in ("late", "late-withdrawn", "late-restored")], "daily")
        for id in ("late-withdrawn", "late-restored", "restored-late"):
            call(self._service, "DELETE", article_path(id), "daily")
        undone = [{"id": id, "recommendable": True} for id in ("late-restored", "restored-late", "restored-at-last")]
        self._service.post("articles", [*undone, STALE], "daily")
        self._service.post("impressions", self.unfolded_reads, "daily")

    def counts(self, publisher, with_unfolded):
        reads = self.reads[publisher] + self.unfolded_reads * (with_unfolded and publisher == "daily")
        return Counter(article for _, article in {(read["user"], read["article"]) for read in reads})

    def _train(self):
        service = self._service
        service.post("articles", planted.articles(), TRAINED)
        service.post("impressions", planted.reads(100), TRAINED)
        for model, strategy in MODELS.items():
            assert service.train(model, TRAINED)["status"] == "finished"
            answer = service.get("/v1/recommendations", publisher=TRAINED, strategy=strategy, user="sport-reader-0")
            assert answer["strategy"] == strategy
            self.trained[strategy] = answer

    def _publish(self, publisher):
        service = self._service
        others = [OPENER, SEQUEL, UNCOUNTED, "blocked", "pinned", "withdrawn-later"]
        verdicts = ["withdrawn", "withdrawn-again", "restored", "restored-late", "restored-at-last", "stale"]
        self.articles[publisher] = dict.fromkeys([*STORIES, *others, *verdicts, "hidden", "embargoed"])
        articles = [
            {"id": id, "url": f"{ORIGIN}/{publisher}/{n}", "category": f"Desk {n % 3}", "tags": [publisher, n]}
            for n, id in enumerate(self.articles[publisher])
        ]
        service.post("articles", articles, publisher)
        changes = [
            {"id": "story-0", "title": f"Flood in {publisher}", "text": "The river rose.", "language": "en"},
            {"id": "story-1", "author": "Zoë", "paywalled": True, "entities": [{"name": "Rhine", "relevance": 0.5}]},
            {"id": "story-2", "category": None, "channel": "web", "domain": "north", "image": f"{ORIGIN}/2.jpg"},
            {"id": "stale", "updated_at": "2020-01-02T00:00:00Z"},
            {"id": "hidden", "recommendable": False},
            {"id": "embargoed", "published_at": "2999-01-01T00:00:00Z"},
        ]
        service.post("articles", changes, publisher)
        for id in ("withdrawn", "withdrawn-again", "restored", "restored-at-last", "stale", "not-yet-sent"):
            call(service, "DELETE", article_path(id), publisher)
        service.post("articles", [{"id": "withdrawn", "title": "Sent again"}, STALE], publisher)
        service.post(
            "articles", [{"id": id, "recommendable": True} for id in ("restored", "withdrawn-again")], publisher
        )
        call(service, "DELETE", article_path("withdrawn-again"), publisher)

    def _read(self, publisher):
        service, chance = self._service, random.Random(publisher)
        visits = {f"reader-{n}": chance.sample(STORIES, 4) for n in range(6)}
        visits |= {f"follower-{n}": [OPENER, SEQUEL] for n in range(2)}
        visits |= {"visitor": STORIES[:2], "login": STORIES[2:4], "reloader": STORIES[:1] * 2}
        reads = [{"user": user, "article": article} for user, articles in visits.items() for article in articles]
        first = wall_clock() - len(reads) * SECOND
        self.reads[publisher] = [
            read | {"id": n, "at": first + n * SECOND, "context": {"device": "phone"}} for n, read in enumerate(reads)
        ]
        self.readers[publisher] = dict.fromkeys(visits)
        service.post("impressions", self.reads[publisher], publisher)
        service.post("impressions", [{"user": u, "article": UNCOUNTED} for u in ("erased", "erased-later")], publisher)
        service.post("engagements", [self.engagement, {"user": "reader-1", "seen": STORIES[:2]}], publisher)
        service.post("merges", {"user": "visitor", "into": "login"}, publisher)

    def _edit(self, publisher):
        def send(method, path, body=None):
            return call(self._service, method, f"/v1/{path}", publisher, body)

        send("PUT", "placements/sidebar", {"strategy": "popular", "limit": 3, "title": publisher})
        send("PUT", "placements/footer", {"limit": 2})
        send("POST", "rules", {"action": "pin", "article": "pinned", "slot": 2, "placement": "sidebar"})
        send("POST", "rules", {"action": "block", "article": "blocked", "duration": "2d", "note": publisher})
        deleted = send("POST", "rules", {"action": "block", "article": SEQUEL})
        send("DELETE", f"rules/{deleted['id']}")
        plan = [{"name": "old", "strategy": "popular"}, {"name": "new", "strategy": "recent", "weight": 2}]
        send("PUT", "experiments/fresher", {"placement": "footer", "variants": plan})

    def _make_keys(self):
        service = self._service
        wanted = {"public": {"kind": "public", "origins": [ORIGIN]}, "orp": {"kind": "orp"}}
        for name in ("server", "public", "orp", "revoked", "revoked-later"):
            self.keys[name] = call(service, "POST", "/v1/keys", "daily", {"name": name} | wanted.get(name, {}))
        call(service, "DELETE", f"/v1/keys/{self.keys['revoked']['id']}", "daily")
        assert push(service, self.keys["orp"]["key"], PLATFORM, "11") == 200
        service.post("articles", {"id": "11", "title": "Ours"}, NUMBERED)

    def _remember(self, publisher):
        def get(path):
            return call(self._service, "GET", path, publisher)

        self.articles[publisher] = {id: get(article_path(id)) for id in self.articles[publisher]}
        self.readers[publisher] = {user: self._service.export(user, publisher) for user in self.readers[publisher]}
        self.documents[publisher] = {kind: get(f"/v1/{kind}") for kind in ("rules", "placements", "experiments")}
        self.variants[publisher] = variants(self._service, publisher)
        assert set(self.variants[publisher]) == {"fresher/old", "fresher/new"}
        # Served lists reach the archive a moment later, and some openings have nothing else.
        for user in map(str, range(30)):
            eventually(lambda user=user: (self._service.export(user, publisher) or {}).get("lists"))
