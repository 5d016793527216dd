"""The examples of docs/plugins.md, installed as an outside package."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from scarec.recommend.layouts import LAYOUTS
from scarec.testing import Site

ROOT = Path(__file__).parent.parent

# As docs/strategies.md of the first release gave it.
RELEASED = '''
from dataclasses import dataclass

import numpy as np

from scarec.recommend.strategies.popular import Popular


@dataclass(frozen=True)
class FreeFirst(Popular):
    """Most read, with paywalled articles marked down."""

    discount: float = 0.5

    def score(self, request, slots):
        articles = request.snapshot.live.articles
        paywalled = np.array([articles[slot].paywalled for slot in slots], bool)
        return super().score(request, slots) * np.where(paywalled, self.discount, 1)
'''

# Readers stay in a channel that changes its articles too often for the counters to learn it.
WITH_THE_PACKAGE = """
import random, sys
from pathlib import Path
import test_my_package
from scarec.cli.configuration import every_setting
from scarec.models.fitted import Manifest, unpack_texts
from scarec.recommend.layouts import LAYOUTS, fits
from scarec.records import ArticleUpdate, Impression
from scarec.settings import Settings
from scarec.testing import NOON, Site
from scarec.training.trainers import load_trainers
from tests.newspaper import training_set

for name, test in vars(test_my_package).items():
    if name.startswith("test_"):
        test()
assert {"SCAREC_FREE_FIRST_DISCOUNT", "SCAREC_LOYALTY_EVERY"} <= {s.variable for s in every_setting(Settings())}
assert not fits(Manifest("ranker")) and not fits(Manifest("ranker", layout=int(sys.argv[2])))
assert fits(Manifest("forest"))

random.seed(0)
updates = [ArticleUpdate(str(n), channel=str(n % 4)) for n in range(3000)]
reads = []
for visit in range(2000):
    first = visit + random.randrange(40)
    for step, n in enumerate((first, first + 4 * random.choice([-3, -2, -1, 1, 2, 3]))):
        reads.append(Impression(str(n % 3000), str(visit), NOON - (2000 - visit) * 20_000 + step * 6000))
data, trainers = training_set(Path(sys.argv[1]), updates, reads), load_trainers(Settings())
assert trainers["loyalty"].fit(data).manifest.metrics["articles"] > 1000
model = trainers["ranker"].fit(data)
assert "same-section" in unpack_texts(model.arrays["advisers"])
assert model.manifest.metrics["uses_same-section"] == 1

site = Site()
site.snapshot.set_model("ranker", model)
site.publish("match", "transfer", channel="sport")
site.publish("opera", channel="arts")
answer = site.answer(article="match")
assert (answer.strategy, answer.reasons) == ("ranker", ["More from this section", "Just in"]), answer
print(LAYOUTS["ranker"])
"""


def install(folder, source, entry_points):
    (folder / "my_package.py").write_text(source)
    (info := folder / "my_package-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my-package\nVersion: 1.0\n")
    lines = (f"[{group}]\n{name} = {path}\n" for group, named in entry_points.items() for name, path in named.items())
    (info / "entry_points.txt").write_text("".join(lines))


def test_the_strategy_of_the_first_release_runs_unchanged(tmp_path, monkeypatch):
    install(tmp_path, RELEASED, {"scarec.strategies": {"free-first": "my_package:FreeFirst"}})
    monkeypatch.syspath_prepend(tmp_path)
    site = Site(SCAREC_FREE_FIRST_DISCOUNT="0.25")
    site.publish("free")
    site.publish("paid", paywalled=True)
    site.read("free", "paid", times=4)
    assert site.scores(strategy="free-first") == {"free": 4, "paid": 1}


@pytest.mark.slow
def test_the_documented_package_passes_its_tests_trains_and_serves(tmp_path):
    page = (ROOT / "docs/plugins.md").read_text()
    [project], (*parts, tests) = (re.findall(f"```{kind}\n(.*?)```", page, re.S) for kind in ("toml", "python"))
    install(tmp_path, "\n".join(parts), tomllib.loads(project)["project"]["entry-points"])
    (tmp_path / "test_my_package.py").write_text(tests)
    command = [sys.executable, "-c", WITH_THE_PACKAGE, tmp_path / "export", str(LAYOUTS["ranker"])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, ROOT)))}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert int(run.stdout) != LAYOUTS["ranker"]  # so its ranker is passed over once the package is removed
