"""Fingerprints of layouts. What was stored with another one is made anew, so nobody has to raise a number by hand."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from xxhash import xxh32_intdigest


def fingerprint(*parts: object) -> int:
    """Of values, of the fields of types with those of the types within, and of the constants of modules."""
    return xxh32_intdigest(repr([line for part in parts for line in _described(part)]).encode())


def _described(part: Any) -> Iterator[object]:
    if isinstance(part, ModuleType):
        plain = int, float, tuple, np.dtype, np.ndarray
        for name, value in sorted(vars(part).items()):
            if name.isupper() and isinstance(value, plain):
                yield from _described(value)
    elif isinstance(part, np.ndarray):
        yield part.tolist()
    elif isinstance(part, np.dtype):
        yield part.descr
    elif get_origin(part) is np.ndarray or getattr(get_origin(part), "__name__", "") == "NDArray":
        yield "array"  # NumPy's versions spell this type differently
    elif get_origin(part):
        for argument in get_args(part):
            yield from _described(argument)
    elif isinstance(part, type) and (fields := getattr(part, "__struct_fields__", getattr(part, "_fields", None))):
        hints = get_type_hints(part)
        for name in fields:
            yield name
            yield from _described(hints[name])
    else:
        yield part.__name__ if isinstance(part, type) else part
