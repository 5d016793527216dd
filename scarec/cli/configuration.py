"""Reads the settings as a command starts, and knows all that there are."""

from scarec.settings import Settings
from scarec.settings.variables import Setting, describe, own_variables, require_known, variable_name


def read_settings(**options: object) -> Settings:
    """A command's options count as their variables. A variable that names no setting is refused."""
    settings = Settings.read().with_variables({variable_name(name): str(v) for name, v in options.items() if v})
    variables = own_variables(settings.environment)
    if not variables.keys() <= {setting.variable for setting in describe(settings)}:
        require_known(variables, [setting.variable for setting in every_setting(settings)])
    return settings


def every_setting(settings: Settings) -> list[Setting]:
    # Imported late, as they load most of what ScaRec depends on.
    from scarec.recommend.facade import SETTINGS
    from scarec.recommend.registry import strategy_types
    from scarec.training.similarity.atlas import MapSettings
    from scarec.training.trainers import trainer_types

    parts = [*SETTINGS.items(), *strategy_types().items(), *trainer_types().items(), ("map", MapSettings)]
    of_parts = (setting for name, kind in parts for setting in describe(settings.of(kind, name), name))
    return list(dict.fromkeys([*describe(settings), *of_parts]))
