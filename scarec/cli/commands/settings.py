"""`scarec settings`"""

from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.table import Table

from scarec.cli.configuration import every_setting
from scarec.settings import Settings


@click.command()
@click.option("--data-dir", type=click.Path(exists=True, file_okay=False, path_type=Path), help="A running service's.")
@click.option("--markdown", is_flag=True, help="Print the reference table of the docs, with no values.")
def command(data_dir: Path | None, markdown: bool) -> None:
    """List every setting: its variable, value, default and meaning.

    Where a service is running, the values are its own. Secrets are hidden.
    """
    settings = Settings.read().with_variables({"SCAREC_DATA_DIR": str(data_dir)} if data_dir else {}).joined()
    if markdown:
        click.echo("| Variable | Default | Meaning |\n|---|---|---|")
        for variable, _, default, meaning in every_setting(settings):
            click.echo(f"| `{variable}` | {default and f'`{default}`'} | {meaning} |")
        return
    table = Table("Variable", "Value", "Default", "Meaning", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.columns[0].no_wrap = True
    for column in table.columns[1:]:
        column.overflow = "fold"
    for setting in every_setting(settings):
        table.add_row(*setting)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 400
    console.print(table)
