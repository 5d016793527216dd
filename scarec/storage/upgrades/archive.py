"""Upgrading the archives, which has to come before anything is added to them."""

from scarec.settings import Settings
from scarec.storage.archive.archive import Archive
from scarec.storage.archive.opening import open_archives
from scarec.storage.redis.lease import SERVICE
from scarec.storage.store import Store
from scarec.storage.upgrades.formats import FORMAT, require_known
from scarec.storage.upgrades.steps import STEPS


def format_of(archive: Archive, if_empty: int = FORMAT) -> int:
    """The first format had no label."""
    version = archive.format() or (1 if archive.publishers() else if_empty)
    require_known(version, "The archive")
    return version


def upgrade_archives(settings: Settings) -> None:
    store = Store(settings)
    *left_behind, current = open_archives(settings)
    for archive in (current, *left_behind):
        # All of the oldest format's rows may still be in the log.
        if_empty, logged = (1, store.publishers()) if archive is current else (FORMAT, [])
        if format_of(archive, if_empty) < FORMAT:
            with store.lease(SERVICE, "upgrading-archive"):
                for version in range(format_of(archive, if_empty), FORMAT):
                    archive.set_format(version)
                    for publisher in sorted({*archive.publishers(), *logged}):
                        STEPS[version].archive(store, archive, publisher)
                    archive.set_format(version + 1)
