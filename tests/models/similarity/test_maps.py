import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

from scarec.models.similarity.drawing import draw
from scarec.models.similarity.layout import lay_out
from scarec.models.similarity.maps import Maps
from scarec.models.similarity.measures import Measure
from scarec.models.similarity.quality import judge
from tests.models.similarity.planted import TOPICS, sparse, topic


def test_plain_scaling_recovers_a_plane_from_short_distances():
    distances = squareform(pdist(np.random.default_rng(0).random((200, 2)) * 3))
    points = lay_out(csr_array(np.where(distances < 0.8, distances, 0).astype(np.float32)), grouping=0)
    assert np.abs(squareform(pdist(points)) - distances).mean() < 0.02


def test_the_three_figures_match_a_case_worked_by_hand():
    points = np.array([[0.0, 0], [1, 0], [3, 0], [4, 0]])
    pairs = csr_array(squareform([1.0, 4, 0, 2, 0, 2]))  # one triangle, of sides 1, 2 and 4
    quality = judge(points, pairs, np.array([0, 0, 1, 1]))
    assert msgspec.structs.astuple(quality) == pytest.approx(((0.25**2 + 0.5**2) / 4, 1 / 3, 1), abs=1e-4)
    assert judge(points, csr_array(squareform(pdist(points))), np.full(4, -1)) == type(quality)(0, None, 0)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.floats(0.001, 1e6)), max_size=15), st.floats(0, 2))
def test_any_pairs_give_finite_places_to_the_points_that_have_one(pairs, grouping):
    strengths = np.full((10, 10), np.nan)
    for a, b, strength in pairs:
        strengths[a, b] = strength if a != b else np.nan
    drawing = draw(np.arange(10), sparse(strengths), Measure(), [None] * 10, grouping)
    assert set(drawing.members) == set(np.ravel(np.nonzero(~np.isnan(strengths))))
    assert np.isfinite(drawing.points).all()


def test_categories_form_groups_on_the_site_map(model):
    drawn = Maps(model).site()
    assert len(drawn.points) > 90 and drawn.quality.category_ratio < 0.5 and drawn.quality.stress < 0.3


def test_a_neighbourhood_holds_the_article_and_those_near_it(model):
    drawn = Maps(model).neighbourhood("sport-1")
    assert [point.id for point in drawn.points if point.role == "subject"] == ["sport-1"]
    assert {point.group for point in drawn.points} == {"sport"} and "Sport story 1" in drawn.title
    assert Maps(model).neighbourhood("unknown") is None


def test_an_offer_marks_reads_and_offers_and_counts_what_it_cannot_place(model):
    drawn = Maps(model).offer([model.number_of["sport-1"], -1], ["culture-2", "too-new"])
    assert {point.id: point.role for point in drawn.points if point.role} == {"sport-1": "read", "culture-2": "offered"}
    assert drawn.unplaced == 2
    assert Maps(model).offer([], []).points == []


def test_segments_are_described_by_what_they_read_and_name_no_reader(model):
    drawn = Maps(model).readers()
    assert {segment.categories[0] for segment in drawn.segments} == set(TOPICS)
    assert all(s.articles[0].lower().startswith(tuple(s.categories)) for s in drawn.segments)
    assert sum(segment.share for segment in drawn.segments) == pytest.approx(1, abs=0.001)
    assert b"reader-" not in msgspec.json.encode(drawn)


def test_a_withdrawn_article_is_on_no_map(model):
    maps = Maps(model, hidden={id for id in model.articles if topic(id) == "sport"})
    assert maps.neighbourhood("sport-1") is None
    for drawn in (maps.site(), maps.readers(), maps.offer([], ["sport-1", "culture-1"])):
        assert drawn.points and b"Sport story" not in msgspec.json.encode(drawn)
