"""Compiles the loops that run for every impression or request."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])

_MARK = b"\n@kernel\n"


def _cache_folder() -> Path:
    # Numba notices a change in a kernel's own file, but not in the kernels that it calls. Those are all in signals/.
    sources = (path.read_bytes() for path in sorted(Path(__file__).with_name("signals").glob("*.py")))
    digest = hashlib.sha256(b"".join(source for source in sources if _MARK in source))
    return user_cache_path("scarec") / "kernels" / digest.hexdigest()[:16]


numba.config.CACHE_DIR = str(_cache_folder())


def kernel(function: F) -> F:
    """Compiles on first use and keeps the machine code for later starts."""
    # Reordered sums vectorise. NaN and infinity keep their meaning.
    return cast(F, numba.njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp"})(function))
