"""Upgrading the archives, which has to come before anything is added to them."""

from scarec.settings import Settings
from scarec.storage.archive.base import Archive
from scarec.storage.archive.opening import open_archives
from scarec.storage.connection import connect
from scarec.storage.formats import FORMAT, require_known
from scarec.storage.lease import SERVICE, lease
from scarec.storage.log import Log
from scarec.storage.upgrades.steps import STEPS


def format_of(archive: Archive) -> int:
    """The first format had no label."""
    version = archive.format() or (1 if archive.publishers() else FORMAT)
    require_known(version, "The archive")
    return version


def upgrade_archives(settings: Settings) -> None:
    log = Log(connect(settings.redis_url), settings)
    for archive in open_archives(settings):
        if format_of(archive) < FORMAT:
            with lease(log.client, SERVICE, "upgrading-archive"):
                for version in range(format_of(archive), FORMAT):
                    for publisher in archive.publishers():
                        STEPS[version].archive(log, archive, publisher)
                    archive.set_format(version + 1)
