"""The version of the facts: Redis's data, the archive and backups. `upgrades/` brings older ones forward."""

import json
from pathlib import Path

from scarec.settings import SettingsError

FORMAT = 2
LABEL = "label.json"  # in an embedded archive


def require_known(version: int | None, what: str) -> None:
    if version is not None and version > FORMAT:
        raise SettingsError(
            f"{what} has format {version}, from a newer ScaRec, and this one reads up to format {FORMAT}. "
            "Nothing was changed. Install the newer ScaRec again, or restore a backup from before the upgrade."
        )


def labelled_format(archive_folder: Path) -> int | None:
    label = archive_folder / LABEL
    return int(json.loads(label.read_text())["format"]) if label.exists() else None
