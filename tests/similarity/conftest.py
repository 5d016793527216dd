import pytest

from scarec.models.similarity.model import SimilarityModel
from scarec.training.trainers.similarity import Similarity
from tests.similarity import planted


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    return Similarity().fit(planted.training_set(tmp_path_factory.mktemp("site"), planted.reads(), planted.articles()))


@pytest.fixture
def model(fitted):
    return SimilarityModel(fitted)
