"""Finds the subcommands: `scarec NAME` is `command` in `scarec/cli/commands/NAME.py`."""

import ast
import importlib
import pkgutil
import sys
from importlib.resources import files

import click
import redis

from scarec.cli import commands
from scarec.settings import Settings, SettingsError

_MODULES = {m.name.removesuffix("_").replace("_", "-"): m.name for m in pkgutil.iter_modules(commands.__path__)}


class Commands(click.Group):
    """Imports only the command that is run, so that each starts quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _MODULES.get(cmd_name)
        return importlib.import_module(f"{commands.__name__}.{module}").command if module else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(module)) for name, module in _MODULES.items()])


def _summary(module: str) -> str:
    """Read from the source, as importing every command would load nearly all that ScaRec depends on."""
    tree = ast.parse((files(commands) / f"{module}.py").read_bytes())
    [command] = (node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == "command")
    return (ast.get_docstring(command) or "").partition("\n")[0]


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="scarec")
def scarec() -> None:
    """A self-hosted, real-time news recommender."""


def main() -> None:
    shared: dict[str, Settings] = {}
    try:
        scarec(prog_name="scarec", obj=shared)
    except SettingsError as error:
        sys.exit(f"Error: {error}")
    except (redis.ConnectionError, redis.TimeoutError) as error:
        hint = shared["settings"].no_service if shared else ""
        sys.exit(f"Error: Redis does not answer. {hint} ({error})")
