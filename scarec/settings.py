"""Configuration, all of it from SCAREC_* variables."""

import json
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_type_hints

import msgspec
from msgspec import Meta
from platformdirs import user_data_path

from scarec.files import write_whole
from scarec.times import parse_duration, wall_clock
from scarec.wording import in_words

T = TypeVar("T")
Positive = Annotated[int, Meta(gt=0)]

RUNNING_SERVICE = "service.json"  # in the data folder: the SCAREC_* variables of the service that runs there


class SettingsError(Exception):
    """A mistake in the set-up, which the command line reports without a traceback."""


def parse_setting(kind: Any, text: str) -> Any:
    if timedelta in (kind, *get_args(kind)):
        return timedelta(milliseconds=parse_duration(text))
    if Path in (kind, *get_args(kind)):
        return Path(text).expanduser().absolute()
    return msgspec.convert(text, kind, strict=False)


def from_environment(cls: type[T], section: str = "", environment: Mapping[str, str] = os.environ) -> T:
    """Builds a dataclass from SCAREC_<SECTION>_<FIELD> variables. A field with no variable keeps its default."""
    kinds, values = get_type_hints(cls, include_extras=True), {}
    for name in (f.name for f in fields(cls) if f.init):  # type: ignore[arg-type]
        variable = "_".join(filter(None, ("scarec", section, name))).upper().replace("-", "_")
        if text := environment.get(variable):
            try:
                values[name] = parse_setting(kinds[name], text)
            except ValueError as error:
                raise SettingsError(f"{variable}={text}: {in_words(error, kinds[name])}") from None
    return cls(**values)


@dataclass(frozen=True)
class Settings:
    """What every process shares. A component's own settings are a dataclass beside that component."""

    data_dir: Path = field(default_factory=lambda: user_data_path("scarec"))
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(gt=0, lt=65536)] = 5100
    workers: Positive = field(default_factory=lambda: min(os.cpu_count() or 1, 8))
    clock: Literal["wall", "events"] = "wall"

    redis_url: str = field(default="", repr=False)  # no default address: a Redis that runs there may be someone else's
    queue_url: str | None = field(default=None, repr=False)  # a Redis for rq alone
    search_url: str | None = field(default=None, repr=False)  # comma-separated nodes; unset: the embedded archive
    spark_master: str | None = None  # unset: train in-process
    model_dir: Path | None = None

    admin_key: Annotated[str, Meta(min_length=8)] | None = field(default=None, repr=False)
    secret: Annotated[str, Meta(min_length=16)] | None = field(default=None, repr=False)
    new_secret: bool = False  # accept this secret in place of the one that the data was written under
    new_archive: bool = False  # accept this embedded archive in place of the one that has the history

    retention: timedelta = timedelta(days=90)  # of the archive's traffic, from arrival
    reader_retention: timedelta = timedelta(days=30)  # of a history in Redis, from its last read
    max_readers: Positive = 5_000_000
    max_live_articles: Positive = 50_000
    max_log_bytes: Positive = 512 * 2**20
    degraded_for: timedelta = timedelta(minutes=5)  # lists go on while Redis is away and takedowns cannot be seen

    @classmethod
    def load(cls) -> Self:
        return from_environment(cls)

    @property
    def models(self) -> Path:
        return self.model_dir or self.data_dir / "ml_models"

    def now(self, newest_impression: int) -> int:
        """A publisher's clock. The events clock reads as the wall clock until the first impression starts it."""
        return (self.clock == "events" and newest_impression) or wall_clock()

    def admin(self) -> str:
        return self.admin_key or self._made_once("admin.key")

    def signing_secret(self) -> bytes:
        """Signs list ids and keys the hashes of erased readers. All API hosts need the same one."""
        return (self.secret or self._made_once("secret.key")).encode()

    @property
    def has_secret(self) -> bool:
        return bool(self.secret) or (self.data_dir / "secret.key").exists()

    def _made_once(self, name: str) -> str:
        if not (path := self.data_dir / name).exists():
            write_whole(
                path, f"{secrets.token_hex(24)}\n".encode(), replace=False
            )  # processes that start together agree
        return path.read_text().strip()


def no_service() -> str:
    return f"Is `scarec serve` running in {Settings.load().data_dir}? If it runs elsewhere, name its --data-dir."


def join_running_service() -> None:
    """Takes over the settings of the `scarec serve` that runs in the data folder, if there is one."""
    folder = Settings.load().data_dir
    with suppress(FileNotFoundError):
        variables = json.loads((folder / RUNNING_SERVICE).read_text())
        if folder.samefile(variables["SCAREC_DATA_DIR"]):  # or this is a copy of the folder in which it runs
            os.environ.update(variables)
