"""What each model's arrays depend on. A model that was fitted under another layout is passed over, and fitted anew."""

from scarec.fingerprint import fingerprint
from scarec.models import clusters, trees
from scarec.models.fitted import Manifest
from scarec.models.similarity import model as similarity
from scarec.models.similarity.rows import SparseRows
from scarec.recommend.features import ADVISER_ROWS
from scarec.recommend.weighing import Weighing
from scarec.signals import features, relevance
from scarec.signals.text import terms

LAYOUTS = {
    "clusters": fingerprint(clusters),
    "forest": fingerprint(trees, relevance, terms.FORMAT, terms.STEM),
    "ranker": fingerprint(features.NAMES, features.SITUATION, list(ADVISER_ROWS), Weighing),
    "similarity": fingerprint(SparseRows, similarity.Labels, similarity.Segment),
}

# What the models of the first release, which do not record a layout, were fitted under.
_UNRECORDED = {"clusters": 2556290620, "forest": 2817267111, "similarity": 1420391980}


def fits(manifest: Manifest) -> bool:
    layout = _UNRECORDED.get(manifest.name, 0) if manifest.layout is None else manifest.layout
    return layout == LAYOUTS.get(manifest.name, 0)
