import msgspec
import pytest

from scarec.recommend.newsroom.experiments import Experiment, Variant
from scarec.recommend.newsroom.newsroom import Newsroom
from scarec.recommend.query import Query
from scarec.signals.snapshot import Snapshot


@pytest.mark.parametrize(("asked", "usual"), [(None, "conversions"), ("clicks", "clicks")])
def test_a_variants_goal_replaces_the_requests_and_the_placements(asked, usual):
    variants = Variant("a", "ranker"), Variant("b", "ranker", goal="seconds")
    experiment = msgspec.json.encode(Experiment(id="e", started_at=0, variants=variants, anonymous=True))
    documents = {"experiment": {"e": experiment}, "placement": {"side": b'{"goal": "conversions"}'}}
    (snapshot := Snapshot()).set_documents(documents, frozenset())
    completed = (Newsroom(snapshot).complete(Query(placement="side", goal=asked, view=str(n))) for n in range(20))
    assert {(label, query.goal) for query, label in completed} == {("e/a", usual), ("e/b", "seconds")}
