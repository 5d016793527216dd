"""Validation errors in words that give the fix. msgspec's own name Python's types and regular expressions."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import inspect

_FORMS: dict[str, str] = {}
_TYPES = {
    "str": "a string",
    "int": "an integer",
    "float": "a number",
    "bool": "true or false",
    "array": "an array",
    "object": "an object",
    "null": "null",
}
_BOUNDS = {"<=": "at most", ">=": "at least", "<": "under", ">": "above"}


def form(pattern: str, words: str) -> str:
    """Returns the pattern. A text that does not match it is told to be `words`."""
    _FORMS[repr(pattern)] = words
    return pattern


def in_words(error: Exception, kind: Any = None) -> str:
    """What is wrong, without the path. `kind` is the type that was being decoded."""
    detail, _, path = str(error).partition(" - at ")
    if not isinstance(error, msgspec.ValidationError):
        return detail
    if words := _FORMS.get(detail.removeprefix("Expected `str` matching regex ")):
        return f"Expected {words}"
    if re.match("Invalid (enum )?value", detail) and kind:
        names = tuple(re.findall(r"\.(\w+)", path))
        if choices := dict.fromkeys(_choices(inspect.type_info(kind), names)):
            return f"Expected one of {', '.join(choices)}"
    if typed := re.fullmatch(r"Expected `([a-z |]+)`( of length)?(?: ([<>]=?) (\S+))?(?:, got `(\w+)`)?", detail):
        types, length, relation, bound, got = typed.groups()
        wanted = " or ".join(_TYPES.get(name, name) for name in types.split(" | ") if name != "null")
        if length:
            unit = "character" if types == "str" else "item"
            return f"Expected {_BOUNDS[relation]} {bound} {unit}{'s' * (bound != '1')}"
        if relation:
            return f"Expected {wanted} that is {_BOUNDS[relation]} {bound}"
        return f"Expected {wanted}, not {_TYPES.get(got, got)}" if got else f"Expected {wanted}"
    return detail


def _choices(info: inspect.Type, names: tuple[str, ...]) -> Iterator[str]:
    """The values that the field at this path can take."""
    match info:
        case inspect.Metadata(type=inner) | inspect.CollectionType(item_type=inner):
            yield from _choices(inner, names)
        case inspect.UnionType():
            for member in info.types:
                yield from _choices(member, names)
        case inspect.StructType() if names == (info.tag_field,):
            yield str(info.tag)
        case inspect.StructType() if names:
            for field in info.fields:
                if field.encode_name == names[0]:
                    yield from _choices(field.type, names[1:])
        case inspect.LiteralType():
            yield from map(str, info.values)
