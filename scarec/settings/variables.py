"""Between SCAREC_* variables and the dataclasses that they fill. A field's meaning is the text in its annotation."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

from scarec.times import format_duration, millis, parse_duration
from scarec.wording import converted

T = TypeVar("T")

# Kubernetes gives every pod such variables for each service, so also for one called scarec or scarec-redis.
_KUBERNETES = re.compile(r"\w+_(SERVICE_(HOST|PORT\w*)=.*|PORT_\d+_(TCP|UDP|SCTP)\w*=.*|PORT=(tcp|udp|sctp)://.*)")


class SettingsError(Exception):
    """A mistake in the set-up, which the command line reports without a traceback."""


class Setting(NamedTuple):
    variable: str
    value: str
    default: str  # empty if there is none, or if it depends on the machine
    meaning: str


def own_variables(environment: Mapping[str, str]) -> dict[str, str]:
    named = {name: value for name, value in environment.items() if name.startswith("SCAREC_") and value}
    return {name: value for name, value in named.items() if not _KUBERNETES.fullmatch(f"{name}={value}")}


def variable_name(*parts: str) -> str:
    return "_".join(filter(None, ("scarec", *parts))).upper().replace("-", "_")


def build(kind: type[T], section: str, variables: Mapping[str, str]) -> T:
    """A field with no variable keeps its default, and at the top, one that is a dataclass is a section."""
    values: dict[str, Any] = {}
    for field, hint in _fields(kind):
        if not section and isinstance(hint, type) and is_dataclass(hint):
            values[field.name] = build(hint, field.name, variables)
        elif text := variables.get(variable := _variable(section, field)):
            try:
                values[field.name] = _parse(hint, text)
            except ValueError as error:
                raise SettingsError(f"{variable}={text if field.repr else '…'}: {error}") from None
    return kind(**values)


def describe(settings: Any, section: str = "") -> Iterator[Setting]:
    """The value of a field that is left out of `repr` is a secret."""
    for field, hint in _fields(type(settings)):
        if is_dataclass(value := getattr(settings, field.name)) and not section:
            yield from describe(value, field.name)
        else:
            shown = _spelt(value) if field.repr else _spelt(value) and "(hidden)"
            meaning = next((part for part in reversed(get_args(hint)) if _is_meaning(hint, part)), "")
            yield Setting(_variable(section, field), shown, _spelt(field.default), meaning)


def require_known(variables: Collection[str], known: Collection[str]) -> None:
    if unknown := sorted(set(variables).difference(known)):
        nearest = get_close_matches(unknown[0], known, 1, cutoff=0)[0]
        raise SettingsError(
            f"There is no setting {unknown[0]} in ScaRec or an installed plug-in. Did you mean {nearest}? "
            "`scarec settings` lists them."
        )


def _fields(kind: Any) -> Iterator[tuple[Field[Any], Any]]:
    hints = get_type_hints(kind, include_extras=True)
    return ((field, hints[field.name]) for field in fields(kind) if field.init and field.metadata.get("setting", True))


def _variable(section: str, field: Field[Any]) -> str:
    """A field that several parts inherit names its own section, so that one variable sets them all."""
    return variable_name(field.metadata.get("section", section), field.name)


def _is_meaning(hint: Any, part: object) -> bool:
    return get_origin(hint) is Annotated and isinstance(part, str)


def _parse(hint: Any, text: str) -> Any:
    bare = get_args(hint)[0] if get_origin(hint) is Annotated else hint
    if timedelta in (bare, *get_args(bare)):
        return timedelta(milliseconds=parse_duration(text))
    if Path in (bare, *get_args(bare)):
        return Path(text).expanduser().absolute()
    return converted(text, hint, strict=False)


def _spelt(value: object) -> str:
    if isinstance(value, timedelta):
        return format_duration(millis(value))
    if value is None or value is MISSING:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)
