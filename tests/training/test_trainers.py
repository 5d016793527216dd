from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scarec.models.clusters import Clusters
from scarec.models.factors import Factors
from scarec.models.fitted import pack_texts, unpack_texts
from scarec.models.ratings import Biases
from scarec.times import DAY, HOUR, MINUTE
from scarec.training.engines.start import open_engine
from scarec.training.trainer import TooLittleData
from scarec.training.trainers.als import AlsTrainer
from scarec.training.trainers.clusters import ClustersTrainer
from scarec.training.trainers.forest import ForestTrainer
from tests.training import planted
from tests.training.planted import NOON

CLUSTERS, ALS, FOREST = ClustersTrainer(k=3), AlsTrainer(rank=3), ForestTrainer()


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = planted.exported(tmp_path_factory.mktemp("planted"), planted.traffic())
    return replace(data, models={"clusters": CLUSTERS.fit(data)})


def numbers(model):
    return [Clusters(model).assign(planted.segments(context), NOON) for context in planted.CONTEXTS.values()]


@pytest.mark.slow
@pytest.mark.parametrize("trainer", [CLUSTERS, ALS, FOREST], ids=["clusters", "als", "forest"])
def test_too_little_traffic_is_refused_with_its_dates(trainer, data, tmp_path):
    for readers in (0, 2):
        quiet = planted.exported(tmp_path / str(readers), planted.traffic(readers), models=data.models)
        with pytest.raises(TooLittleData, match="from 2026-01-13T12:00:00Z to 2026-01-16T12:00:00Z has"):
            trainer.fit(quiet)


@pytest.mark.slow
@pytest.mark.parametrize("trainer", [CLUSTERS, ALS, FOREST], ids=["clusters", "als", "forest"])
def test_a_fit_sees_nothing_after_its_clock(trainer, data, tmp_path):
    articles, impressions = planted.traffic()
    past = planted.Traffic(articles, [read for read in impressions if read["at"] <= NOON - HOUR])
    cut = trainer.fit(replace(data, now=NOON - HOUR))
    never_there = trainer.fit(planted.exported(tmp_path, past, models=data.models))
    assert cut.manifest.data_until == never_there.manifest.data_until <= NOON - HOUR
    assert cut.manifest.metrics == pytest.approx(never_there.manifest.metrics)


@pytest.mark.parametrize("trainer", [CLUSTERS, ALS, FOREST], ids=["clusters", "als", "forest"])
def test_a_model_holds_no_reader_id(trainer, data):
    assert not any(b"reader " in array.tobytes() for array in trainer.fit(data).arrays.values())


def test_rare_values_share_a_column(data):
    columns = Clusters(data.models["clusters"]).columns
    assert {"browser", "device=phone"} <= set(columns)
    assert sum(column.startswith("browser=") for column in columns) < 200  # of about 700


def test_the_elbow_is_at_the_planted_number_of_clusters(data):
    assert ClustersTrainer(k=12, elbow=True).fit(data).manifest.metrics["clusters"] == 3


def test_clusters_keep_their_numbers_across_fits(data, tmp_path):
    first = data.models["clusters"]
    renumbered = replace(first, arrays=first.arrays | {"numbers": np.array([7, 0, 4])})
    later = planted.exported(tmp_path, planted.traffic(seed=1), models={"clusters": renumbered})
    assert numbers(CLUSTERS.fit(later)) == numbers(renumbered)
    assert sorted(ClustersTrainer(k=5).fit(later).arrays["numbers"]) == [0, 1, 2, 4, 7]


def test_centres_follow_the_traffic(data, tmp_path):
    moved = {"device": "phone", "region": "south", "referrer": "social"}
    reads = [{"article": "a", "at": NOON + DAY, "context": moved}] * 1200
    before = data.models["clusters"]
    after = CLUSTERS.follow(
        replace(planted.exported(tmp_path, planted.Traffic([], reads), now=NOON + DAY), since=NOON), before
    )
    sport, south = numbers(before)[0], Clusters(before).columns.index("region=south")
    # The centre's 2,400 reads have faded to 1,200 in a day, so it moves half-way.
    assert after.arrays["centres"][sport, south] == pytest.approx(0.5)
    np.testing.assert_array_equal(*(np.delete(model.arrays["centres"], sport, axis=0) for model in (before, after)))


def test_training_and_serving_put_each_read_in_the_same_cluster(data):
    model = ClustersTrainer(k=9, time_weight=1).fit(data)
    clusters, reads = Clusters(model), planted.traffic().impressions
    served = [f"cluster={clusters.assign(planted.segments(read['context']), read['at'])}" for read in reads]
    counts = CLUSTERS.past_counts(data, model)
    assert sorted(np.repeat(counts.segments, counts.reads)) == sorted(served)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.lists(
        st.tuples(
            st.lists(st.sampled_from(["device=phone", "region=east", "browser=x", "new=1"]), unique=True),
            st.integers(-DAY, NOON),
        ),
        min_size=1,
    )
)
def test_a_batch_is_assigned_as_its_reads_are_one_by_one(data, reads):
    clusters = Clusters(data.models["clusters"])
    contexts, times = zip(*reads, strict=True)
    together = clusters.assign_many(contexts, np.arange(len(reads)), np.array(times))
    assert together.tolist() == [clusters.assign(*read) for read in reads]


def test_a_site_with_no_context_is_clustered_by_time(tmp_path):
    reads = [{"article": "a", "at": NOON - n * MINUTE - 1} for n in range(180)]
    assert (
        ClustersTrainer().fit(planted.exported(tmp_path, planted.Traffic([], reads))).manifest.metrics["clusters"] == 3
    )


@pytest.mark.parametrize("how", ["clicked", "read at length"])
def test_a_read_counts_for_more_if_it_was(how, tmp_path):
    articles, reads = planted.traffic()
    twins = [read | {"article": twin} for read in reads[::48] for twin in ("plain", "strong")]
    strong, engagements = twins[1::2], []
    for read in strong:
        if how == "clicked":
            read["recommendation"] = "a list"
        else:
            engagements.append({"article": "strong", "user": read["user"], "at": read["at"], "seconds": 90})
    factors = Factors(ALS.fit(planted.exported(tmp_path, planted.Traffic(articles, reads + twins), engagements)))
    scores = dict(zip(factors.articles, factors.vectors @ factors.borrowed(None), strict=True))
    assert scores["strong"] > 1.03 * scores["plain"] > 0


def test_a_reread_article_counts_once_and_an_unknown_one_not_at_all(data):
    factors = Factors(ALS.fit(data))
    once = factors.from_reads(np.array([3, 5]), np.array([True, False]))
    np.testing.assert_allclose(factors.from_reads(np.array([3, -1, 5, 3]), np.array([True, True, False, False])), once)
    assert factors.from_reads(np.array([-1]), np.array([False])) is None


def test_reads_with_a_low_rating_are_not_fitted_as_likes(tmp_path):
    articles, reads = planted.traffic(90)
    rated = [read | {"article": id, "rating": n} for read in reads[::8] for id, n in (("poor", 1), ("good", 4))]
    factors = Factors(ALS.fit(planted.exported(tmp_path, planted.Traffic(articles, reads + rated))))
    assert not factors.explicit and {"poor", "good"} & set(factors.articles) == {"good"}


def fitted_ratings(data, scale=1):
    """Readers 0 to 19 rate articles 0 to 9, and nobody rates article 10."""
    readers, items = (numbers.ravel() for numbers in np.indices((20, 10), np.int32))
    ratings = scale * (3 + items / 9 + (readers % 2 == items % 2) - readers / 19)
    with open_engine(data) as engine:
        engine.put("rated", pa.table({"reader": readers, "item": items, "rating": ratings, "held_out": items < 0}))
        arrays = AlsTrainer().fit_ratings(engine, list("abcdefghijk"))
        centred = engine.fetch("SELECT value FROM split ORDER BY reader, item")[0].to_numpy()
    return Factors(data.fitted("als", arrays, {})), centred, (readers, items, ratings)


def test_the_engines_centre_ratings_as_serving_does(data):
    factors, centred, (readers, items, ratings) = fitted_ratings(data)
    biases = Biases.of(items, ratings, 11)
    assert factors.biases.articles == pytest.approx(biases.articles, abs=1e-6) and biases.articles[10] == 0
    assert centred == pytest.approx(biases.centred(readers, items, ratings), abs=1e-6)
    assert centred[:10] == pytest.approx(ratings[:10] - biases.usual(items[:10], ratings[:10]) - biases.articles[:10])


def test_ratings_on_any_scale_are_fitted_alike(data):
    def predicted(scale):
        factors = fitted_ratings(data, scale)[0]
        return factors.predict(*factors.from_ratings(np.array([0, 1]), scale * np.array([4.0, 2]))) / scale

    assert predicted(0.2) == pytest.approx(predicted(1), abs=0.02)
    assert predicted(1)[2] > predicted(1)[3] + 0.5


@settings(derandomize=True)
@given(st.lists(st.text()))
def test_ids_survive_packing(ids):
    assert unpack_texts(pack_texts(ids)) == ids
