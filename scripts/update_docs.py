"""Rewrites the docs' tables of settings and of Redis keys from the code: `python scripts/update_docs.py`."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from scarec.storage.redis import keys

DOCS = Path(__file__).parent.parent / "docs"
BETWEEN_MARKERS = re.compile(r"(?<=<!-- table -->\n).*(?=<!-- /table -->)", re.DOTALL)


def settings_table() -> str:
    variables = {name: value for name, value in os.environ.items() if not name.startswith("SCAREC_")}
    with tempfile.TemporaryDirectory() as empty:  # or the command would read a running service's settings
        command = [sys.executable, "-m", "scarec", "settings", "--markdown", "--data-dir", empty]
        return subprocess.check_output(command, env=variables, encoding="utf-8")


def keys_table() -> str:
    return "\n".join(
        f"| After `{prefix}` | Type | Holds |\n|---|---|---|\n"
        + "".join(f"| `{key.name}` | {key.type} | {key.holds} |\n" for key in group)
        for prefix, group in (("scarec:{P}:", keys.OWN.values()), ("scarec:", keys.SHARED))
    )


def fresh_pages() -> dict[Path, str]:
    pages = {}
    for page, table in ((DOCS / "settings.md", settings_table()), (DOCS / "redis-keys.md", keys_table())):
        before, after = BETWEEN_MARKERS.split(page.read_text("utf-8"))
        pages[page] = f"{before}\n{table}\n{after}"
    return pages


if __name__ == "__main__":
    for page, text in fresh_pages().items():
        page.write_text(text, "utf-8")
