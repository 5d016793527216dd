"""`scarec restore`"""

import os
import shlex
from pathlib import Path

import click

from scarec.cli.configuration import read_settings
from scarec.launch.backup import restore
from scarec.storage.archive.archive import ArchiveUnavailable
from scarec.storage.removals.journal import JournalUnavailable


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="A new or empty folder, if not the default one.",
)
@click.option(
    "--removals",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The data folder in which the service last ran, if not the one that the backup came from.",
)
@click.option("--without-removals", is_flag=True, help="Lets what was removed since the backup come back.")
def command(file: Path, data_dir: Path | None, removals: Path | None, without_removals: bool) -> None:
    """Make a data folder from a FILE that `scarec backup` saved.

    What has been taken down, erased or revoked since the backup stays so.
    """
    if removals and without_removals:
        raise click.UsageError("Give --removals or --without-removals, not both.")
    os.umask(0o077)
    settings = read_settings(data_dir=data_dir)
    try:
        heads, journal = restore(file, settings, removals, without_removals)
    except (OSError, ArchiveUnavailable, JournalUnavailable) as error:
        raise click.ClickException(f"Nothing was restored. {error}") from None
    for publisher, head in heads.items():
        click.echo(f"{publisher}: {head.impressions:,} impressions")
    if journal:
        count = sum(len(journal.removals(publisher)) for publisher in journal.publishers())
        click.echo(f"Removals taken over from {journal.path.parent}: {count:,}")
    click.echo(f"Restored. Start it with: scarec serve --data-dir {shlex.quote(str(settings.data_dir))}")
