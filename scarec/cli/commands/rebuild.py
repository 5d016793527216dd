"""`scarec rebuild`"""

import click

from scarec.cli import options
from scarec.cli.progress import counting
from scarec.jobs.queue import Jobs
from scarec.settings import Settings
from scarec.storage.archive.archive import ArchiveUnavailable
from scarec.storage.archive.opening import open_archive
from scarec.storage.archive.rebuild import PATIENCE, Rebuild
from scarec.storage.log.followers import Lagging
from scarec.storage.store import Store
from scarec.storage.upgrades.archive import upgrade_archives


@click.command()
@click.option("--publisher", "publishers", multiple=True, help="Only this publisher. Can be repeated.")
@click.option("--force", is_flag=True, help="Go on even if Redis holds articles that the archive lacks.")
@options.running_service
def command(settings: Settings, publishers: tuple[str, ...], force: bool) -> None:
    """Restore Redis from the archive, in the running service.

    While a publisher is rebuilt its lists are served, from what is back so far, and its writes get 503.
    If this command is interrupted, run it again.
    """
    store, archive = Store.of_running_service(settings), open_archive(settings)
    try:
        upgrade_archives(settings)
        archived = archive.publishers()
        if newcomers := set(publishers or store.publishers()) - set(archived):
            store.followers.wait_until_archived(list(newcomers), PATIENCE)  # their first events may still be on the way
            archived = archive.publishers()
        if not archived:
            raise click.ClickException(
                "The archive is empty. Are --data-dir and SCAREC_SEARCH_URL those of the service?"
            )
        if unknown := set(publishers) - set(archived):
            raise click.ClickException(f"The archive has no publisher {min(unknown)}. It has: {', '.join(archived)}")
        for publisher in publishers or archived:
            rebuild = Rebuild(store, archive, publisher)
            with counting(publisher, "events restored") as advance:
                if not force:
                    rebuild.check()
                problems = rebuild.run(advance)
            if problems:
                click.echo(f"{len(problems)} stored models could not be restored: see `scarec train`", err=True)
            if store.tombstones(publisher).any_pending():
                Jobs(settings).queue(publisher, "erasure")
    except Lagging as error:
        raise click.ClickException(f"{error}. Is the service running? Run this command again once it is.") from None
    except ArchiveUnavailable as error:
        raise click.ClickException(f"{error}\nRun this command again once the archive is back.") from None
