"""Finds the subcommands: `scarec NAME` is `command` in `scarec/cli/commands/NAME.py`."""

import importlib
import keyword
import pkgutil
import sys

import click
import redis

from scarec.cli import commands
from scarec.settings import SettingsError, no_service


class Commands(click.Group):
    """Imports only the command that is run, so that each starts quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.removesuffix("_").replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = cmd_name.replace("-", "_") + "_" * keyword.iskeyword(cmd_name)
        command: click.Command = importlib.import_module(f"{commands.__name__}.{module}").command
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="scarec")
def scarec() -> None:
    """A self-hosted, real-time news recommender."""


def main() -> None:
    try:
        scarec(prog_name="scarec")
    except SettingsError as error:
        sys.exit(f"Error: {error}")
    except (redis.ConnectionError, redis.TimeoutError) as error:
        sys.exit(f"Error: Redis does not answer. {no_service()} ({error})")
