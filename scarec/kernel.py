"""Compiles the loops that run for every impression or request."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import UserProvidedCacheLocator
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent

# Widens an integer, so that the kernel that it is passed to is compiled for one type of integer alone.
wide = cast(Callable[[Any], int], np.int64)


@cache
def _digest(module: Path) -> str:
    """Of a module and of those that it imports, whose kernels and constants are compiled into its own."""
    source = module.read_text("utf-8")
    digest = hashlib.sha256(source.encode())
    for package, names in re.findall(r"^from scarec\.([\w.]+) import (.*)", source, re.MULTILINE):
        path = _PACKAGE.joinpath(*package.split("."))
        for imported in (path.with_suffix(".py"), *(path / f"{name}.py" for name in re.findall(r"\w+", names))):
            if imported.is_file():
                digest.update(_digest(imported).encode())
    return digest.hexdigest()[:24]


class CacheBySource(UserProvidedCacheLocator):  # type: ignore[misc]
    """Numba notices a change in a kernel's own file, but not in the kernels that it calls. This notices both."""

    def __init__(self, function: Any, file: str) -> None:
        super().__init__(function, file)
        self._cache_path = str(user_cache_path("scarec") / "kernels" / _digest(Path(file)))


numba.config.CACHE_DIR = str(user_cache_path("scarec") / "kernels")


def kernel(function: F) -> F:
    """Compiles on first use and keeps the machine code for later starts."""
    numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.{CacheBySource.__name__}"
    # Reordered sums vectorise. NaN and infinity keep their meaning.
    compiled = numba.njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp"})(function)
    numba.config.CACHE_LOCATOR_CLASSES = ""

    # Left alone, Numba compiles a kernel again for each constant that another kernel calls it with.
    template = compiled.get_call_template
    compiled.get_call_template = lambda types, named: template(tuple(map(numba.types.unliteral, types)), named)
    return cast(F, compiled)
