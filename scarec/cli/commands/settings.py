"""`scarec settings`"""

from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.table import Table

from scarec.cli.configuration import every_setting
from scarec.settings import Settings
from scarec.settings.variables import Setting, own_variables, require_known

_HEADINGS = ("Variable", "Value", "Default", "Meaning")


@click.command()
@click.option("--data-dir", type=click.Path(exists=True, file_okay=False, path_type=Path), help="A running service's.")
@click.option("--markdown", is_flag=True, help="Print the reference table of the docs, with no values.")
def command(data_dir: Path | None, markdown: bool) -> None:
    """List every setting: its variable, value, default and meaning.

    Where a service is running, the values are its own. Secrets are hidden. In a pipe, tabs part the columns.
    """
    settings = Settings.read().with_variables({"SCAREC_DATA_DIR": str(data_dir)} if data_dir else {}).joined()
    listed, console = every_setting(settings), Console(markup=False, highlight=False, emoji=False)
    if markdown:
        click.echo("| Variable | Default | Meaning |\n|---|---|---|")
        for variable, _, default, meaning in listed:
            click.echo(f"| `{variable}` | {default and f'`{default}`'} | {meaning} |")
    elif console.is_terminal:
        console.print(_table(listed))
    else:
        click.echo("\n".join(map("\t".join, [_HEADINGS, *listed])))
    require_known(own_variables(settings.environment), [setting.variable for setting in listed])


def _table(listed: list[Setting]) -> Table:
    table = Table(*_HEADINGS, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.columns[0].no_wrap = True
    for column in table.columns[1:]:
        column.overflow = "fold"
    for setting in listed:
        table.add_row(*setting)
    return table
