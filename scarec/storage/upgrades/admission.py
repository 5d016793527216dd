"""Before a process touches stored data, it makes sure that the data is this service's, and in today's format."""

import hmac
import logging
import secrets
import time
from contextlib import suppress

from redis import ResponseError

from scarec.files import write_whole
from scarec.settings import Settings, SettingsError
from scarec.storage.redis import checks, keys
from scarec.storage.redis.connection import UNAVAILABLE, Redis, connect_to
from scarec.storage.redis.pulse import forget_pulses, pulse
from scarec.storage.upgrades import formats

logger = logging.getLogger(__name__)

_OUTLASTS_A_PULSE = 7  # seconds


def wait_for_redis(settings: Settings) -> Redis:
    while True:
        try:
            (client := connect_to(settings)).exists(keys.FORMAT)
            return client
        except UNAVAILABLE as error:
            logger.warning("Waiting for Redis: %s", error)
            time.sleep(0.2)


def require_own(client: Redis, settings: Settings, needs_secret: bool = True) -> None:
    """Raises SettingsError, having changed nothing, unless this process can work on what is stored."""
    checks.require_fit(client)
    formats.require_known(formats.labelled_format(settings.data_dir / "archive"), "The archive")
    formats.require_known(stored_format(client), "Redis's data")
    if needs_secret or settings.has_secret:
        _require_secret(client, settings)


def require_running(client: Redis, settings: Settings) -> None:
    require_own(client, settings)
    if stored_format(client) < formats.FORMAT:
        raise SettingsError("The running service is an older ScaRec than this command. Restart it with this one.")


def label(client: Redis) -> None:
    """For a Redis that is new, or was emptied."""
    _keep(client, keys.FORMAT, str(formats.FORMAT))


def claim_archive(client: Redis, settings: Settings, owns_redis: bool = False) -> str:
    """Refuses an embedded archive other than the one that has this Redis's history. Returns its folder's own id."""
    if settings.search_url:
        return ""
    write_whole(path := settings.data_dir / "archive" / "id", secrets.token_hex(16).encode(), replace=False)
    folder_id, deadline = str(path.stat().st_ino), time.monotonic() + _OUTLASTS_A_PULSE
    is_other = _keep(client, keys.ARCHIVE, path.read_text(), settings.new_archive or owns_redis) != path.read_text()
    if owns_redis:
        forget_pulses(client)
    # A copy of the folder has the same id, and another inode.
    while not is_other and pulse(client, "archiver") not in (None, "", folder_id):
        is_other = time.monotonic() > deadline
        time.sleep(0.2)
    if is_other:
        raise SettingsError(
            f"This Redis's history is in the embedded archive of another data folder than {settings.data_dir}, and two "
            "would split it. Use that folder, or give both services one search server in SCAREC_SEARCH_URL. "
            "If that folder is gone for good, start once with SCAREC_NEW_ARCHIVE=true."
        )
    return folder_id


def require_archive(client: Redis, settings: Settings) -> None:
    """For a process that reads the archive, and may run on a host that has an empty one of its own."""
    path = settings.data_dir / "archive" / "id"
    if not (settings.search_url or (path.exists() and path.read_bytes() == client.get(keys.ARCHIVE))):
        raise SettingsError("This process does not see the archiver's archive.")


def release_archive(client: Redis) -> None:
    """For a Redis that has been restored together with its archive."""
    client.delete(keys.ARCHIVE)
    forget_pulses(client)


def stored_format(client: Redis) -> int:
    return int(client.get(keys.FORMAT) or formats.FORMAT)


def _keep(client: Redis, name: str, value: str, replace: bool = False) -> str:
    """The value that was there first. A Redis that is full must still let a process start, to serve lists."""
    if (stored := client.get(name)) is None or replace:
        with suppress(ResponseError):
            client.set(name, value, nx=not replace)
            stored = client.get(name)
    return value if stored is None else str(stored.decode())


def _require_secret(client: Redis, settings: Settings) -> None:
    digest = hmac.digest(settings.signing_secret(), b"whether it is the service's secret", "sha256").hex()
    if _keep(client, keys.SECRET, digest, settings.new_secret) != digest:
        source = "SCAREC_SECRET" if settings.secret else settings.data_dir / "secret.key"
        raise SettingsError(
            f"The secret in {source} is not the one that this service's other processes have used, so erasures would "
            "not work. Give every process the same SCAREC_SECRET. If the old one is lost for good, start once with "
            "SCAREC_NEW_SECRET=true: earlier erasures then no longer stop their readers' late events."
        )
