"""Four floats at a time, for the kernels of `_running`.

The compiler's own vector loops test for overlap first and then need 16 entries to get going, which
is more than most runs have.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 4
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, place: int) -> Any:
    work = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(work.data, [arguments[place]]), _VECTOR.as_pointer())


def _add_product(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    def load(place: int) -> Any:
        if signature.args[place] != types.float64:
            return builder.load(_pointer(context, builder, signature, arguments, place), align=8)
        vector = ir.Constant(_VECTOR, ir.Undefined)
        for lane in range(LANES):
            vector = builder.insert_element(vector, arguments[place], ir.IntType(32)(lane))
        return vector

    product = builder.fmul(load(2), load(3), flags=["contract"])
    total = builder.fadd(load(1), product, flags=["contract"])
    builder.store(total, _pointer(context, builder, signature, arguments, 1), align=8)
    return context.get_dummy_value()


def _typed(context: Any, work: Any, out: Any, a: Any, b: Any) -> tuple[Any, Any]:
    return types.void(
        work, types.int64, types.int64, b if b == types.float64 else types.int64
    ), _add_product


add_product: Any = intrinsic(_typed)
"""`add_product(work, out, a, b)` is work[out:out+4] += work[a:a+4] * work[b:b+4]. A float in place
of the offset `b` is the factor itself.
"""
