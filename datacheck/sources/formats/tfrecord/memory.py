"""Unaligned reads and writes at byte offsets, for kernels.

Like numba's own indexing, they check their bounds only under NUMBA_BOUNDSCHECK=1.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from datacheck.arrays import kernel

# Leaving out the wrappers that nothing calls makes these quicker to compile.
entry_point = kernel()
subroutine = kernel(no_cpython_wrapper=True)
inlined = kernel(no_cpython_wrapper=True, forceinline=True)

_INT64 = ir.IntType(64)


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, size: Any) -> Any:
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        limit = builder.add(builder.mul(view.nitems, view.itemsize), _INT64(1))
        for offset in (at, size, builder.add(at, size)):
            cgutils.do_boundscheck(context, builder, offset, limit)
    return builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [at])


def _loader(size: int) -> Any:
    def load(typing: Any, array: Any, at: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = _address(context, builder, array, args[0], args[1], _INT64(size))
            pointer = builder.bitcast(address, ir.IntType(8 * size).as_pointer())
            return builder.zext(builder.load(pointer, align=1), _INT64)

        return types.int64(array, types.int64), generate

    return intrinsic(load)


load8, load32, load64 = _loader(1), _loader(4), _loader(8)


def _copy(typing: Any, target: Any, to: Any, source: Any, at: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        destination = _address(context, builder, target, args[0], args[1], args[4])
        origin = _address(context, builder, source, args[2], args[3], args[4])
        cgutils.raw_memcpy(builder, destination, origin, args[4], 1)

    return types.void(target, types.int64, source, types.int64, types.int64), generate


copy = intrinsic(_copy)
