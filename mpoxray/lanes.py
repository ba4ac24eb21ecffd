"""A vector of float32 lanes for Numba, which LLVM keeps in the processor's widest registers.

Numba's own vectoriser cannot hold a tile of a matrix product in registers, and BLAS can neither skip columns
nor update a product in place while it is still in the cache.
"""

from collections.abc import Callable
from functools import partial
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


def _address(context: Any, builder: Any, signature: Any, arguments: Any, array: int = 0, row: int = 0) -> Any:
    """The argument numbered `array` is followed by a flat index and, for a `row` after the first, by a row's length."""
    data, at = context.make_array(signature.args[array])(context, builder, arguments[array]).data, arguments[array + 1]
    if row:
        at = builder.add(at, builder.mul(arguments[array + 2], at.type(row)))
    return builder.bitcast(builder.gep(data, [at]), _FLOATS.as_pointer())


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


@njit(cache=True)
def four_vectors(array: Singles, at: int) -> tuple:
    return load(array, at), load(array, at + WIDTH), load(array, at + 2 * WIDTH), load(array, at + 3 * WIDTH)


@operation
def transpose(typing: Any, source: Any, at: Any, length: Any, target: Any, to: Any, new_length: Any) -> Any:
    """A WIDTH × WIDTH tile, between arrays with rows of these lengths. It takes log₂ WIDTH perfect shuffles."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place, half = partial(_address, context, builder, signature, arguments), WIDTH // 2
        rows = [builder.load(place(0, row), align=4, typ=_FLOATS) for row in range(WIDTH)]
        zips = [_INTEGERS([first + lane // 2 + lane % 2 * WIDTH for lane in range(WIDTH)]) for first in (0, half)]
        for _ in range(half.bit_length()):
            rows = [builder.shuffle_vector(rows[row], rows[half + row], each) for row in range(half) for each in zips]
        for row, lanes in enumerate(rows):
            builder.store(lanes, place(3, row), align=4)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), emit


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


@operation
def lowest_bit(typing: Any, word: Any) -> Any:
    """Its place, in a word that is not zero."""
    return types.int64(types.uint64), lambda context, builder, _, arguments: builder.cttz(*arguments, cgutils.true_bit)
