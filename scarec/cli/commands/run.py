"""`scarec run`"""

import click

from scarec.cli.configuration import read_settings
from scarec.launch import processes
from scarec.settings import Settings


@click.command()
@click.argument("name", type=click.Choice(list(processes.MODULES)))
@click.option(
    "--checked", is_flag=True, hidden=True, help="The parent has looked for mistyped variables, which is slow."
)
def command(name: str, checked: bool) -> None:
    """Run one of the service's processes, as SCAREC_* variables set it up."""
    processes.run(name, Settings.read() if checked else read_settings())
