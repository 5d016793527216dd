"""`scarec backup`"""

import os
from pathlib import Path

import click
from rich.filesize import decimal

from scarec.cli.options import running_service
from scarec.launch.backup import back_up
from scarec.settings import Settings
from scarec.storage.archive.archive import ArchiveUnavailable
from scarec.storage.removals.journal import JournalUnavailable


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, resolve_path=True, path_type=Path))
@running_service
def command(settings: Settings, file: Path) -> None:
    """Save the running service's Redis, archive, models and keys to the zip FILE.

    A stopped service is backed up by copying its data folder.
    """
    os.umask(0o077)
    try:
        back_up(settings, file)
    except (OSError, ArchiveUnavailable, JournalUnavailable) as error:
        raise click.ClickException(f"No backup was made. {error}") from None
    click.echo(f"Saved {file} ({decimal(file.stat().st_size)}). It holds the keys and readers' histories.")
