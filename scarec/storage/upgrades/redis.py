"""Upgrading Redis's data, which the first process to start does while the others wait."""

import logging
from contextlib import suppress

from scarec.storage.archive.archive import ArchiveUnavailable
from scarec.storage.redis import keys
from scarec.storage.redis.lease import SERVICE
from scarec.storage.store import Store
from scarec.storage.upgrades.admission import stored_format
from scarec.storage.upgrades.archive import upgrade_archives
from scarec.storage.upgrades.formats import FORMAT
from scarec.storage.upgrades.steps import STEPS

logger = logging.getLogger(__name__)


def upgrade_redis(store: Store) -> None:
    with store.lease(SERVICE, "upgrading"):
        for version in range(stored_format(store.client), FORMAT):
            logger.warning("Upgrading the stored data from format %d to %d", version, version + 1)
            STEPS[version].redis(store)
            if version + 1 == FORMAT:
                with suppress(ArchiveUnavailable):  # then the archiver does it
                    upgrade_archives(store.settings)
            store.client.set(keys.FORMAT, version + 1)
