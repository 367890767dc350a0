"""Arithmetic on four float32 values at once, for kernels.

The hot loops add up short rows, with a value per class. LLVM vectorises only long loops, and
setting one up costs more than such a row does. So rows are padded to a multiple of `LANES`.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

# Callers leave out an intrinsic's first parameter, which its declared type does not allow.
intrinsic: Any = extending.intrinsic

LANES = 4
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """A pointer to `array[row, lane:lane + LANES]`, given those three and their types."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    index = [context.cast(builder, values[i], kinds[i], types.intp) for i in (1, 2)]
    first = cgutils.get_item_pointer(context, builder, kinds[0], array, index)
    return builder.bitcast(first, _VECTOR.as_pointer())


@intrinsic
def clear(_: Any, array: Any) -> Any:
    """Set all of a contiguous array to zero."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        parts = context.make_array(array)(context, builder, values[0])
        cgutils.memset(builder, parts.data, builder.mul(parts.itemsize, parts.nitems), 0)

    return types.void(array), generate


@intrinsic
def add_scaled(_: Any, into: Any, i: Any, source: Any, j: Any, lane: Any, factor: Any) -> Any:
    """`into[i, lanes] += factor * source[j, lanes]`, for the lanes from `lane` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target = _address(context, builder, (into, i, lane), (values[0], values[1], values[4]))
        addend = _address(context, builder, (source, j, lane), values[2:5])
        factors = ir.Constant(_VECTOR, None)
        for position in range(LANES):
            factors = builder.insert_element(factors, values[5], ir.IntType(32)(position))
        scaled = builder.fmul(factors, builder.load(addend, align=4))
        builder.store(builder.fadd(builder.load(target, align=4), scaled), target, align=4)

    return types.void(into, i, source, j, lane, types.float32), generate


@intrinsic
def dot(_: Any, first: Any, i: Any, second: Any, j: Any, lane: Any) -> Any:
    """`first[i, lanes] @ second[j, lanes]`, for the lanes from `lane` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left = _address(context, builder, (first, i, lane), (values[0], values[1], values[4]))
        right = _address(context, builder, (second, j, lane), values[2:5])
        products = builder.fmul(builder.load(left, align=4), builder.load(right, align=4))
        a, b, c, d = (builder.extract_element(products, ir.IntType(32)(k)) for k in range(LANES))
        return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))

    return types.float32(first, i, second, j, lane), generate


@intrinsic
def clamp(_: Any, x: Any) -> Any:
    """`x` held between 0 and 1. Unlike `min` and `max`, this spends nothing on NaN."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = values[0]
        for comparison, bound in ((">", 0.0), ("<", 1.0)):
            limit = ir.FloatType()(bound)
            result = builder.select(builder.fcmp_ordered(comparison, result, limit), result, limit)
        return result

    return types.float32(types.float32), generate
