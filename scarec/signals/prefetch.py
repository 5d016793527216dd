"""Asks the processor for memory that a kernel is about to read, so that it waits for many places at once.

With many publishers, or a large one, few of a request's counters are in any cache.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from scarec.kernel import kernel

_LINE = 64  # bytes


@intrinsic  # type: ignore[untyped-decorator]
def _hint(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, number = builder.inttoptr(arguments[0], ir.IntType(8).as_pointer()), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, number, number, number])
        to_read, into_every_cache, as_data = number(0), number(3), number(1)
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(hint, [pointer, to_read, into_every_cache, as_data])

    return numba.void(numba.int64), generate


@kernel
def prefetch(part: NDArray[Any]) -> None:
    """`part` is a contiguous part of an array."""
    start = np.int64(part.ctypes.data)
    for address in range(start & -_LINE, start + part.nbytes, _LINE):
        _hint(address)
