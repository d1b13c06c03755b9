"""Machine instructions that numba has no spelling for. Places count cells of a C-order array."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _address(context: Any, builder: Any, kind: Any, array: Any, place: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [place])


def square_over(size: int) -> Any:
    """The squared distance over so many bytes. numba's own vector loops need longer rows."""

    def square(_: Any, one: Any, start: Any, other: Any, other_start: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            bits = one.dtype.bitwidth
            lanes = 8 * size // bits
            stored, wide, wider = (ir.VectorType(ir.IntType(bits * n), lanes) for n in (1, 2, 4))
            vectors = []
            for array, place in (arguments[:2], arguments[2:]):
                address = _address(context, builder, one, array, place)
                loaded = builder.load(builder.bitcast(address, stored.as_pointer()), align=1)
                vectors.append(builder.sext(loaded, wide))
            gaps, total = builder.sext(builder.sub(*vectors), wider), wider.element
            name = f"llvm.vector.reduce.add.v{lanes}{total}"
            add = builder.module.declare_intrinsic(name, (), ir.FunctionType(total, [wider]))
            return builder.sext(builder.call(add, [builder.mul(gaps, gaps)]), ir.IntType(64))

        return types.int64(one, types.int64, other, types.int64), emit

    return intrinsic(square)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Start bringing a cell into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, number, number, number])
        address = builder.bitcast(_address(context, builder, array, *arguments), byte)
        fetch = builder.module.declare_intrinsic("llvm.prefetch.p0", (), kind)
        builder.call(fetch, [address, number(0), number(3), number(1)])

    return types.void(array, types.int64), emit
