"""A vector of float32 lanes for Numba, which LLVM keeps in the processor's widest registers.

Numba's own vectoriser cannot hold a tile of a matrix product in registers, and BLAS can neither skip columns
nor update a product in place while it is still in the cache.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

Singles = NDArray[np.float32]
WIDTH = 32 if binding.get_host_cpu_features().get("avx512f") else 8
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


@njit(cache=True)
def aligned(size: int) -> Singles:
    """Zeros that start on a cache line, since a vector that straddles two is loaded at half speed."""
    buffer = np.zeros(size + 16, dtype=np.float32)
    start = -np.intp(buffer.ctypes.data) % 64 // 4
    return buffer[start : start + size]


class _Lanes(types.Type):
    pass


operation: Any = intrinsic  # callers leave out the first parameter, which type checkers cannot tell
_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, skipped: int = 0) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    first = builder.bitcast(builder.gep(data, [arguments[1]]), _FLOATS.as_pointer())
    return builder.gep(first, [cgutils.int32_t(skipped)])


def _spread(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), None)
    first = builder.insert_element(empty, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.Constant(_INTEGERS, None))


def _on_lanes(emit: Callable[..., Any], *operands: types.Type) -> Any:
    return _LANES(*operands), lambda context, builder, signature, arguments: emit(builder, *arguments)


@operation
def load(typing: Any, array: Any, at: Any) -> Any:
    """WIDTH values of a contiguous array, from the flat index `at`."""
    return _LANES(array, types.intp), lambda *call: call[1].load(_address(*call), align=4, typ=_FLOATS)


@operation
def store(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _LANES), emit


@operation
def transpose(typing: Any, array: Any, at: Any) -> Any:
    """In place, the WIDTH × WIDTH tile from the flat index `at`. It takes log₂ WIDTH perfect shuffles of the rows."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        places = [_address(context, builder, signature, arguments, row) for row in range(WIDTH)]
        rows, half = [builder.load(place, align=4, typ=_FLOATS) for place in places], WIDTH // 2
        zips = [_INTEGERS([first + lane // 2 + lane % 2 * WIDTH for lane in range(WIDTH)]) for first in (0, half)]
        for _ in range(half.bit_length()):
            rows = [builder.shuffle_vector(rows[row], rows[half + row], each) for row in range(half) for each in zips]
        for row, place in zip(rows, places, strict=True):
            builder.store(row, place, align=4)

    return types.void(array, types.intp), emit


@operation
def spread(typing: Any, value: Any) -> Any:
    """One value in every lane."""
    return _on_lanes(_spread, types.float32)


@operation
def product(typing: Any, a: Any, b: Any) -> Any:
    return _on_lanes(lambda builder, a, b: builder.fmul(a, b), _LANES, _LANES)


@operation
def add_product(typing: Any, total: Any, lanes: Any, factor: Any) -> Any:
    """total + lanes × factor."""

    def emit(builder: Any, total: Any, lanes: Any, factor: Any) -> Any:
        return builder.fadd(
            total, builder.fmul(lanes, _spread(builder, factor), flags=["contract"]), flags=["contract"]
        )

    return _on_lanes(emit, _LANES, _LANES, types.float32)


@operation
def lesser(typing: Any, a: Any, b: Any) -> Any:
    return _on_lanes(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b), _LANES, _LANES)


@operation
def greater(typing: Any, a: Any, b: Any) -> Any:
    return _on_lanes(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), _LANES, _LANES)


@operation
def tagged(typing: Any, lanes: Any, room: Any, tag: Any) -> Any:
    """The lanes with `tag` in place of their lowest bits, those set in `room`."""

    def emit(builder: Any, lanes: Any, room: Any, tag: Any) -> Any:
        kept = builder.and_(builder.bitcast(lanes, _INTEGERS), _spread(builder, builder.not_(room)))
        return builder.bitcast(builder.or_(kept, _spread(builder, tag)), _FLOATS)

    return _on_lanes(emit, _LANES, types.int32, types.int32)
