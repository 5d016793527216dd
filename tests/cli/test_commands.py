import subprocess
import sys

import pytest
from click.testing import CliRunner

from scarec.cli.main import scarec


@pytest.fixture
def log(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    (folder / "reads.csv").write_text("user,article,at\nu,a,2016-02-01T12:00:00Z\n")
    return folder


@pytest.fixture
def run(tmp_path):
    variables = {"SCAREC_DATA_DIR": str(tmp_path / "no-service"), "SCAREC_REDIS_URL": None}
    return lambda *arguments: CliRunner().invoke(scarec, list(map(str, arguments)), env=variables)


def test_help_describes_every_command_and_imports_none():
    code = "import sys; from scarec.cli.main import scarec; scarec(['-h'], standalone_mode=False); print(*sys.modules)"
    shown = " ".join(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    for name in scarec.list_commands(None):
        assert f"{name} {scarec.get_command(None, name).help.splitlines()[0]}" in shown
    assert "scarec.cli.commands." not in shown


def test_dry_run_needs_no_service(run, log):
    done = run("import", log, "--dry-run")
    assert done.exit_code == 0 and "would import 1 article and 1 impression" in done.stdout


def test_list_of_rejected_rows_is_never_that_of_an_earlier_run(run, log, tmp_path):
    (rejected := tmp_path / "rejected.txt").write_text("reads.csv:2: since mended")
    run("import", log, "--dry-run", "--rejected", rejected)
    assert rejected.read_text() == ""


@pytest.mark.parametrize("command", [("import", "--rejected"), ("evaluate", "--json"), ("evaluate", "--html")])
def test_output_never_overwrites_a_file_that_is_read(run, log, command):
    before = (reads := log / "reads.csv").read_text()
    for source in (reads, log):
        assert "not among the files to be read" in run(*command, reads, source).stderr
    assert reads.read_text() == before
