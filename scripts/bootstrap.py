"""Makes the clone's .venv from the lock, on a machine that has only Python. It uses the standard library alone."""

import hashlib
import importlib.util
import io
import json
import os
import platform
import shutil
import subprocess
import sys
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / ".venv" / "bin"

UV_VERSION = "0.14.0"
_TOOLS = ROOT / ".tools"
_UV_INDEX = "https://pypi.org/simple/uv/"


def install(*options: str) -> None:
    """Brings .venv up to date. Packages that the user added, such as outside strategies, stay."""
    command = [_uv(), "sync", "--frozen", "--inexact", "--compile-bytecode", "--project", str(ROOT), *options]
    environment = {**os.environ, "UV_PROJECT_ENVIRONMENT": str(BIN.parent)}
    environment.pop("VIRTUAL_ENV", None)
    is_current = (
        BIN.exists() and not subprocess.run([*command, "--check"], env=environment, capture_output=True).returncode
    )
    if not is_current and subprocess.run(command, env=environment).returncode:
        sys.exit("Could not install ScaRec's packages. See above.")


def _uv() -> str:
    own = _TOOLS / "bin" / "uv"
    if found := shutil.which(own) or shutil.which("uv"):
        return str(found)
    print(f"Fetching uv {UV_VERSION} into {_TOOLS}", file=sys.stderr)
    if importlib.util.find_spec("pip"):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--target", str(_TOOLS)]
        subprocess.run([*pip, f"uv=={UV_VERSION}"], check=True, stdout=sys.stderr)
    else:  # Debian and Ubuntu ship Python without it
        own.parent.mkdir(parents=True, exist_ok=True)
        own.write_bytes(_uv_wheel().read(f"uv-{UV_VERSION}.data/scripts/uv"))
        own.chmod(0o755)
    return str(own)


def _uv_wheel() -> zipfile.ZipFile:
    request = urllib.request.Request(_UV_INDEX, headers={"Accept": "application/vnd.pypi.simple.v1+json"})
    marks = (f"uv-{UV_VERSION}-", "macosx" if sys.platform == "darwin" else "manylinux", f"_{platform.machine()}.")
    with urllib.request.urlopen(request) as index:
        file = next(file for file in json.load(index)["files"] if all(mark in file["filename"] for mark in marks))
    with urllib.request.urlopen(urllib.parse.urljoin(_UV_INDEX, file["url"])) as download:
        wheel = download.read()
    if hashlib.sha256(wheel).hexdigest() != file["hashes"]["sha256"]:
        sys.exit(f"The download of {file['filename']} is damaged. Try again.")
    return zipfile.ZipFile(io.BytesIO(wheel))
