"""Options that several commands share."""

import os
import re
from pathlib import Path

import click

from scarec.records import DEFAULT_PUBLISHER, PUBLISHER_PATTERN
from scarec.settings import join_running_service


def _join(ctx: click.Context, option: click.Parameter, folder: Path | None) -> None:
    if folder:
        os.environ["SCAREC_DATA_DIR"] = str(folder.absolute())
    join_running_service()


def _check_publisher(ctx: click.Context, option: click.Parameter, name: str) -> str:
    if not re.match(PUBLISHER_PATTERN, name):
        raise click.BadParameter("use up to 64 letters, digits, dots, dashes and underscores")
    return name


running_service = click.option(
    "--data-dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    callback=_join,
    expose_value=False,
    is_eager=True,
    help="The service's data folder, if it is not the default one.",
)
publisher = click.option("--publisher", default=DEFAULT_PUBLISHER, callback=_check_publisher, help="The publisher.")
