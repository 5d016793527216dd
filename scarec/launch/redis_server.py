"""The service's own Redis."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NoReturn
from urllib.parse import quote, unquote, urlsplit

from msgspec import Meta

from scarec.launch.children import become
from scarec.launch.programs import fetch
from scarec.settings import Settings, SettingsError, from_environment
from scarec.storage.connection import UNAVAILABLE, connect
from scarec.wording import form


@dataclass(frozen=True)
class RedisSettings:
    appendfsync: Literal["everysec", "always"] = "everysec"
    maxmemory: Annotated[str, Meta(pattern=form(r"(?i)^\d+([kmg]b)?$", "a size such as 4gb"))] = "0"  # no limit


def socket_url(path: Path) -> str:
    """With a new password, which a Redis started on this URL asks for."""
    return f"unix://:{secrets.token_hex(16)}@{quote(str(path))}"


def answers(url: str) -> bool:
    with suppress(*UNAVAILABLE), connect(url, 1) as client:  # also while Redis loads its data
        return bool(client.ping())
    return False


def load_at_start(dump: Path, data_dir: Path) -> None:
    """Makes a snapshot the base of the append-only file, as Redis then reads no other."""
    (folder := data_dir / "redis" / "appendonlydir").mkdir(parents=True)
    dump.replace(folder / "appendonly.aof.1.base.rdb")
    (folder / "appendonly.aof.manifest").write_text("file appendonly.aof.1.base.rdb seq 1 type b\n")


def _listening(url: str) -> dict[str, object]:
    address = urlsplit(url)
    password = {"requirepass": unquote(address.password or "")}
    if address.scheme == "unix":
        return {"port": 0, "unixsocket": unquote(address.path), "unixsocketperm": 600} | password
    if address.scheme == "redis" and address.hostname in ("127.0.0.1", "localhost"):
        return {"bind": "127.0.0.1", "port": address.port or 6379} | password
    raise SettingsError("`scarec run redis` needs a SCAREC_REDIS_URL that starts with unix:// or redis://127.0.0.1")


def run(settings: Settings) -> NoReturn:
    own, folder = from_environment(RedisSettings, "redis"), settings.data_dir / "redis"
    options = _listening(settings.redis_url) | {
        "appendonly": "yes",
        "appendfsync": own.appendfsync,
        "save": "",  # a second copy of the data, which an erasure would have to chase
        "maxmemory": own.maxmemory,
        "maxmemory-policy": "noeviction",
        "repl-diskless-sync-delay": 0,  # a backup starts at once
        "slowlog-log-slower-than": -1,  # it would keep readers' ids
        "loglevel": "warning",
        "locale-collate": "C",  # Redis does not start under a locale that is not installed
    }
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A file keeps the password out of the process list. Each byte is escaped, so no value can break a line.
    lines = (f'{name} "{_escaped(str(value))}"\n' for name, value in (options | {"dir": folder}).items())
    (folder / "redis.conf").touch(0o600)
    (folder / "redis.conf").write_text("".join(lines))
    become(fetch("redis") / "bin" / "redis-server", folder / "redis.conf")


def _escaped(value: str) -> str:
    return quote(value, safe="/ ").replace("%", r"\x")
