"""Choosing the archive that the settings name."""

from scarec.settings import Settings
from scarec.storage.archive.base import Archive
from scarec.storage.archive.embedded import EmbeddedArchive


def open_archive(settings: Settings) -> Archive:
    """Makes no connection, so it succeeds while the archive is down."""
    return open_embedded(settings)


def open_embedded(settings: Settings) -> EmbeddedArchive:
    return EmbeddedArchive(settings.data_dir / "archive")
