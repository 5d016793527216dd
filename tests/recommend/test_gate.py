import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scarec.recommend.gate import Gate
from scarec.recommend.query import Query
from scarec.recommend.request import Reader, Request
from scarec.recommend.strategy import Proposal
from scarec.testing import NOON, Site

IDS = list("abcdefghijkl")


@pytest.mark.slow
@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([-1, 0, 0.5, 1, 2, 3, np.nan]), min_size=len(IDS), max_size=len(IDS)),
    st.sets(st.sampled_from(IDS)),
    st.integers(1, 15),
)
def test_a_proposal_with_promise_is_admitted_as_if_it_were_sorted(promise, excluded, take):
    site = Site()
    site.publish(*IDS[:-2])
    site.publish(IDS[-2], expires_at=NOON - 1)  # and the last is not known at all
    request = Request.of(Query(exclude=tuple(excluded)), Reader(), site.snapshot, NOON)
    slots, promise = np.array([site.snapshot.live.slot(id) for id in IDS], np.int32), np.array(promise, np.float32)
    in_order = slots[[place for place in (-promise).argsort(kind="stable") if promise[place] > 0]]

    admitted = Gate(request).admit([Proposal(slots, take, promise)] * 2, 0)
    assert admitted.tolist() == Gate(request).admit([Proposal(in_order, take)] * 2, 0).tolist()
