from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from scarec.settings import Settings, SettingsError
from scarec.signals.text.analysis import Analyser
from scarec.storage.embedder import load_embedder
from tests.signals.text.texts import TextSite

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]


@pytest.fixture(scope="module")
def embed():
    return load_embedder(Settings.read({"SCAREC_EMBEDDING_MODEL": MODEL}).embedding)


def test_no_model_is_loaded_by_default():
    assert load_embedder(Settings.read({}).embedding) is None


def test_cosines_are_those_that_sentence_transformers_publishes(embed):
    vectors = embed(SENTENCES)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    assert (vectors @ vectors.T)[np.triu_indices(3, 1)] == pytest.approx([0.6660, 0.1046, 0.1411], abs=0.002)


def test_a_folder_serves_as_the_hub_does(embed):
    folder = Path(hf_hub_download(MODEL, "config.json")).parent
    texts = ["A long text. " * 1000]
    assert load_embedder(Settings.read({"SCAREC_EMBEDDING_MODEL": str(folder)}).embedding)(texts) == pytest.approx(
        embed(texts)
    )


def test_another_architecture_is_refused_by_name(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "mpnet"}')
    with pytest.raises(SettingsError, match=r"SCAREC_EMBEDDING_MODEL.*mpnet"):
        load_embedder(Settings.read({"SCAREC_EMBEDDING_MODEL": str(tmp_path)}).embedding)


def test_a_model_finds_neighbours_that_share_no_word(embed):
    site = TextSite()
    site.publish("from before the model", title="Physicians strike")
    site.analyser = Analyser(embed)
    site.publish("doctors", title="Physicians demand higher wages")
    site.publish("same", title="Hospital doctors want more pay")
    for number in range(100):
        site.publish(f"match {number}", title=f"Striker scores in minute {number}")
    assert set(site.similar(article="doctors", limit=2)) == {"same", "from before the model"}


def test_the_newest_model_counts_after_a_change():
    site = TextSite()
    for first_seen, dimensions, ids in ((1, 8, "ab"), (2, 16, "cd"), (0, 8, "e")):
        site.analyser = Analyser(lambda texts, size=dimensions: np.ones((len(texts), size), np.float32))
        for id in ids:
            site.publish(id, title=id, first_seen=first_seen)
        site.similar(article="a")
    assert list(site.similar(article="c")) == ["d"]
