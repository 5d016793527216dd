"""Choosing the archive that the settings name."""

from scarec.settings import Settings
from scarec.storage.archive.archive import Archive
from scarec.storage.archive.embedded import EmbeddedArchive


def open_archive(settings: Settings) -> Archive:
    """Makes no connection, so it succeeds while the archive is down."""
    if not settings.search_url:
        return open_embedded(settings)
    # Imported late, as the query builder takes half a second to load.
    from scarec.storage.archive.elastic import ElasticArchive

    return ElasticArchive(settings.search_url, settings.search)


def open_archives(settings: Settings) -> list[Archive]:
    """With the embedded archive that a site on a search server may have left behind, which still names readers."""
    return [open_embedded(settings), *([open_archive(settings)] if settings.search_url else [])]


def open_embedded(settings: Settings) -> EmbeddedArchive:
    return EmbeddedArchive(settings.data_dir / "archive")
