"""The vector operations that only the network needs, in the style of simd.py."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from .simd import LANES, VectorType, as_vector, numbered, shuffle

_I8, _I16, _I32, _I64 = map(ir.IntType, (8, 16, 32, 64))
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
_HAS_VNNI = "+avx512vnni" in _FEATURES
# Cells that a layer takes at once. The sums of four outputs must stay in registers.
DOT_LANES = LANES if _HAS_VNNI else LANES // 2


@intrinsic
def dot_columns(typing: Any) -> Any:
    """0 to DOT_LANES - 1, as uint16."""
    kind, emit = numbered(DOT_LANES)
    return kind(), emit


@intrinsic
def add_dot(typing: Any, sums: Any, activations: Any, weights: Any) -> Any:
    """Adds to each int32 lane the dot product of its word's four bytes with those of `weights`.

    Activations are at most 127 and weights at least -127, so no instruction here saturates.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [*values[:2], as_vector(context, builder, values[2], weights, activations)]
        if _HAS_VNNI:
            return _in_parts(builder, _with_vnni, operands, 16)
        if "+avx2" in _FEATURES:
            return _in_parts(builder, _with_avx2, operands, 8)
        return _in_parts(builder, _portably, operands, 4)

    return sums(sums, activations, weights), emit


@intrinsic
def reinterpret(typing: Any, vector: Any, element: Any) -> Any:
    """The same bytes, as lanes of another NumPy scalar type."""
    target = element.instance_type
    kind = VectorType(target, vector.lanes * vector.element.bitwidth // target.bitwidth)
    return kind(vector, element), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(kind)
    )


@intrinsic
def hamming_distance(typing: Any, left: Any, left_at: Any, right: Any, right_at: Any) -> Any:
    """Between the 64 bits that start at each place, in two 1-D arrays of uint32."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = []
        for kind, array, at in zip(signature.args[::2], values[::2], values[1::2]):
            first = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
            words.append(builder.load(builder.bitcast(first, _I64.as_pointer()), align=4))
        return builder.ctpop(builder.xor(*words))

    return types.int64(left, types.intp, right, types.intp), emit


def _in_parts(builder: Any, emit: Any, operands: Any, lanes: int) -> Any:
    parts = [
        emit(builder, *[shuffle(builder, v, v, range(first, first + lanes)) for v in operands])
        for first in range(0, operands[0].type.count, lanes)
    ]
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [shuffle(builder, low, high, both) for low, high in zip(parts[::2], parts[1::2])]
    return parts[0]


def _x86(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.x86.{name}")
    return builder.call(function, arguments)


def _bytes(builder: Any, words: Any) -> Any:
    return builder.bitcast(words, ir.VectorType(_I8, 4 * words.type.count))


def _with_vnni(builder: Any, sums: Any, activations: Any, weights: Any) -> Any:
    return _x86(builder, "avx512.vpdpbusd.512", sums.type, sums, activations, weights)


def _with_avx2(builder: Any, sums: Any, activations: Any, weights: Any) -> Any:
    halves = ir.VectorType(_I16, 16)
    factors = _bytes(builder, activations), _bytes(builder, weights)
    pairs = _x86(builder, "avx2.pmadd.ub.sw", halves, *factors)
    return builder.add(sums, _x86(builder, "avx2.pmadd.wd", sums.type, pairs, halves([1] * 16)))


def _portably(builder: Any, sums: Any, activations: Any, weights: Any) -> Any:
    """Widening multiplies and pairwise adds, which NEON has."""
    halves = ir.VectorType(_I16, 16)
    products = builder.mul(
        *[builder.sext(_bytes(builder, v), halves) for v in (activations, weights)]
    )
    pairs = builder.add(*[shuffle(builder, products, products, range(i, 16, 2)) for i in (0, 1)])
    for i in (0, 1):
        half = shuffle(builder, pairs, pairs, range(i, 8, 2))
        sums = builder.add(sums, builder.sext(half, sums.type))
    return sums
