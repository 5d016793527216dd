"""The files that describe ScaRec to other tools agree with it."""

import re
import tomllib
from pathlib import Path

from scarec.launch.processes import MODULES

ROOT = Path(__file__).parents[2]


def test_requirements_are_the_locked_versions_of_all_dependencies():
    packages = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    listed = set(re.findall(r"^([\w.-]+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE))
    scarec = next(package for package in packages if package["name"] == "scarec")
    remedy = "Run the command at the top of requirements.txt"
    assert listed <= {(package["name"], package["version"]) for package in packages}, remedy
    assert {dependency["name"] for dependency in scarec["dependencies"]} <= {name for name, _ in listed}, remedy


def test_every_dependency_has_a_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = [project["dependencies"], *project["optional-dependencies"].values()]
    assert [name for names in needed for name in names if ">=" not in name] == []


def test_compose_runs_every_process_and_publishes_one_port():
    compose = (ROOT / "docker-compose.yml").read_text()
    assert set(re.findall(r"command: scarec run (\w+)", compose)) == set(MODULES) - {"redis", "search"}
    assert compose.count(" ports:") == 1
