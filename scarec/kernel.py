"""Compiles the loops that run for every impression or request."""

import ast
import hashlib
from collections.abc import Callable, Iterator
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


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Much quicker than `ast.walk`, which visits every expression."""
    for block in ("body", "orelse", "handlers", "finalbody", "cases"):
        for statement in getattr(node, block, ()):
            yield statement
            yield from _statements(statement)


def _imported_names(source: bytes, package: tuple[str, ...]) -> Iterator[list[str]]:
    """All that may be a module, of what a module of this package imports."""
    for node in _statements(ast.parse(source)):
        if isinstance(node, ast.Import):
            for name in (alias.name.split(".") for alias in node.names):
                yield from (name[: depth + 1] for depth in range(len(name)))  # `import a.b` also gives `a`
        elif isinstance(node, ast.ImportFrom):
            origin = list(package[: len(package) + 1 - node.level] if node.level else ())
            origin += node.module.split(".") if node.module else ()
            yield origin
            yield from ([*origin, alias.name] for alias in node.names)


@cache
def _read(module: Path) -> tuple[bytes, list[Path]]:
    """A module's digest, and the files that it imports from ScaRec and from its own package."""
    source = module.read_bytes()
    root = next(folder for folder in module.parents if not (folder / "__init__.py").is_file())
    package = module.parent.relative_to(root).parts
    roots = {_PACKAGE.name: _PACKAGE.parent} | dict.fromkeys(package[:1], root)
    paths = [roots[name[0]].joinpath(*name) for name in _imported_names(source, package) if name and name[0] in roots]
    files = (file for path in paths for file in (path.with_suffix(".py"), path / "__init__.py"))
    return hashlib.sha256(source).digest(), list(filter(Path.is_file, files))


@cache
def _digest(module: Path) -> str:
    """Of a module and of those that it imports, whose kernels and constants are compiled into its own."""
    digest, reached = hashlib.sha256(), [module]
    for file in reached:
        own, imported = _read(file)
        digest.update(own)
        reached += (other for other in imported if other not in reached)
    return digest.hexdigest()[:24]


class CacheBySource(UserProvidedCacheLocator):  # type: ignore[misc]
    """Numba notices a change in a kernel's own file, but not in the kernels that it calls. This notices both."""

    def __init__(self, function: Any, file: str) -> None:
        super().__init__(function, file)
        self._cache_path = str(user_cache_path("scarec") / "kernels" / _digest(Path(file).absolute()))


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
