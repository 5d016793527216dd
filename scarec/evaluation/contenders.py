"""What is compared: strategies, each with its own query parameters and settings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any
from urllib.parse import parse_qsl

from scarec.recommend.facade import Facade
from scarec.recommend.query import Query
from scarec.recommend.registry import strategy_types
from scarec.settings import Settings, SettingsError
from scarec.settings.variables import variable_name
from scarec.training.trainer import Trainer
from scarec.training.trainers import load_trainers, trainer_types
from scarec.wording import FieldError, converted

PARAMETERS = ("aggregate", "candidates", "window", "by", "max_age", "diversity", "goal")


@dataclass(frozen=True, eq=False)
class Contender:
    label: str
    parameters: Mapping[str, str]  # of the query, `strategy` among them
    settings: Settings
    retrained: bool = True

    @classmethod
    def parse(cls, text: str, settings: Settings) -> "Contender":
        """Reads a strategy or blend, with any parameters as in a URL: `popular?window=1h&by=region`."""
        strategy, _, query = text.partition("?")
        parameters = dict(parse_qsl(query, keep_blank_values=True))
        if unknown := parameters.keys() - set(PARAMETERS):
            raise SettingsError(f"{text}: {min(unknown)} is not one of {', '.join(PARAMETERS)}")
        if not all(parameters.values()):
            raise SettingsError(f"{text}: write each parameter as NAME=VALUE")
        return cls(text, parameters | {"strategy": strategy}, settings)

    def with_setting(self, name: str, value: str) -> "Contender":
        """`name` is a query parameter, or a setting such as `next.share_weight`."""
        label = f"{self.label} {name}={value}"
        if name in PARAMETERS:
            return replace(self, label=label, parameters={**self.parameters, name: value})
        if name not in _settings():
            raise SettingsError(f"{name} cannot be swept. Choose from {', '.join([*PARAMETERS, *_settings()])}")
        return replace(
            self, label=label, settings=self.settings.with_variables({variable_name(*name.split(".")): value})
        )

    @property
    def cluster_settings(self) -> frozenset[tuple[str, str]]:
        return frozenset(item for item in self.settings.environment.items() if item[0].startswith("SCAREC_CLUSTERS_"))

    def facade(self) -> Facade:
        facade = Facade(self.settings)
        facade.exploration.random.seed(0)
        return facade

    def overrides(self) -> dict[str, Any]:
        try:
            query = converted(self.parameters, Query, strict=False)
        except FieldError as error:
            raise SettingsError(f"{self.label}: {error}") from None
        return {name: getattr(query, name) for name in self.parameters}

    def trainers(self) -> dict[str, Trainer]:
        """Of the models that it serves from, those that others need coming first."""
        registry, every = self.facade().registry, load_trainers(self.settings)
        named = filter(None, (self.parameters["strategy"], self.parameters.get("candidates")))
        wanted = {model for name in named for model in registry.get(name).models()}
        wanted |= {"clusters"} if self.parameters.get("by") == "cluster" else set()
        wanted |= {needed for name in wanted for needed in every[name].needs}
        return {name: trainer for name, trainer in every.items() if name in wanted}


def swept(contenders: Iterable[Contender], sweep: str | None) -> list[Contender]:
    """Each contender with each value of `NAME=VALUE,VALUE,...`."""
    if sweep is None:
        return list(contenders)
    name, _, values = sweep.partition("=")
    if not all(values.split(",")):
        raise SettingsError(f"{sweep}: write a sweep as NAME=VALUE,VALUE,...")
    return [contender.with_setting(name, value) for contender in contenders for value in values.split(",")]


def _settings() -> list[str]:
    kinds: list[tuple[str, Any]] = [*strategy_types().items(), *trainer_types().items()]
    return sorted({f"{name}.{f.name}" for name, kind in kinds for f in fields(kind) if "section" not in f.metadata})
