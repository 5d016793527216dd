"""`scarec map`"""

from pathlib import Path

import click
import httpx

from scarec.cli import options
from scarec.launch.service import url_of
from scarec.settings import Settings


@click.command("map")
@click.option("--article", metavar="ID", help="Draw this article's neighbourhood.")
@click.option("--user", metavar="ID", help="Draw this reader's reads and offers.")
@click.option("--strategy", help="What makes the offers for --user, if not the default list.")
@click.option("--readers", is_flag=True, help="Draw segments of readers.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="map.html",
    help="The file to write: .html or .htm for the page, .json for the points.",
)
@options.publisher
@options.running_service
def command(
    settings: Settings,
    article: str | None,
    user: str | None,
    strategy: str | None,
    readers: bool,
    output: Path,
    publisher: str,
) -> None:
    """Draw a similarity map as a self-contained page.

    With no option, it is a map of the whole site. `scarec train similarity` brings the maps up to date.
    """
    if (ending := output.suffix.lower()) not in (".html", ".htm", ".json"):
        raise click.BadParameter("end it in .html or .htm for the page, or .json for the points", param_hint="--output")
    kinds = [kind for kind, chosen in {"article": article, "offer": user, "readers": readers}.items() if chosen]
    if len(kinds) > 1:
        raise click.UsageError("Give only one of --article, --user and --readers.")
    query = {"kind": "".join(kinds), "article": article, "user": user, "strategy": strategy, "publisher": publisher}
    try:
        response = httpx.get(
            url_of(settings) + ("/v1/maps" if ending == ".json" else "/v1/maps/page"),
            params={name: value for name, value in query.items() if value},
            headers={"Authorization": f"Bearer {settings.admin()}"},
            timeout=30,
            trust_env=False,
        )
    except httpx.TransportError as error:
        raise click.ClickException(f"{url_of(settings)} does not answer. {settings.no_service} ({error})") from None
    if not response.is_success:
        is_problem = "problem+json" in response.headers.get("Content-Type", "")
        raise click.ClickException(response.json()["detail"] if is_problem else f"HTTP {response.status_code}")
    try:
        output.write_bytes(response.content)
    except OSError as error:
        raise click.FileError(str(output), error.strerror) from None
    click.echo(f"Wrote {output.absolute()}")
