"""Options that several commands share."""

import re
from pathlib import Path

import click

from scarec.cli.configuration import read_settings
from scarec.records import DEFAULT_PUBLISHER, PUBLISHER_PATTERN
from scarec.settings import Settings


def _join(ctx: click.Context, option: click.Parameter, folder: Path | None) -> Settings:
    ctx.ensure_object(dict)["settings"] = settings = read_settings(data_dir=folder and folder.absolute()).joined()
    return settings


def _check_publisher(ctx: click.Context, option: click.Parameter, name: str) -> str:
    if not re.match(PUBLISHER_PATTERN, name):
        raise click.BadParameter("use up to 64 letters, digits, dots, dashes and underscores")
    return name


running_service = click.option(
    "--data-dir",
    "settings",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    callback=_join,
    help="The service's data folder, if it is not the default one.",
)
publisher = click.option("--publisher", default=DEFAULT_PUBLISHER, callback=_check_publisher, help="The publisher.")
