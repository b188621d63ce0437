"""One row of any of the network's layers. See cuda_kernels/layers.cuh."""

import numpy as np

from ...runtime.jit import inline
from .. import constants as c
from .buffers import MARGIN
from .dot import DOT_LANES, add_dot, dot_columns, reinterpret
from .simd import LANES, Vector, convert, evens, interleave, load, load_like, odds, store, where

# The columns of a layer's table of taps. Rows and columns include the planes' margins.
SCALE_STEP, GROUP, COUNT, FIRST_OFFSET = range(4)
TAP_FIELDS = FIRST_OFFSET + 2 * 4
FINER, SAME, COARSER = -1, 0, 1


@inline
def read_taps(
    taps: np.ndarray,
    row: int,
    width: int,
    finer: np.ndarray,
    same: np.ndarray,
    coarser: np.ndarray,
    inputs: np.ndarray,
) -> None:
    """Fills the last groups of `inputs`. The planes are uint32 (row, group, column)."""
    for number, tap in enumerate(taps):
        out, group = inputs[len(inputs) - len(taps) + number], tap[GROUP]
        at = tap[FIRST_OFFSET:]
        if tap[SCALE_STEP] == COARSER:
            line = coarser[row // 2 + at[0], group, at[1] :]
            for x in range(0, width, 2 * LANES):
                words = load(line, (x // 2,))
                store(out, (MARGIN + x,), interleave(words, words))
        elif tap[SCALE_STEP] == FINER:
            upper, lower = finer[2 * row + at[0], group], finer[2 * row + at[4], group]
            for x in range(0, width, LANES):
                first = 2 * x + at[1]
                store(out, (MARGIN + x,), _mean(_halved(upper, first), _halved(lower, first)))
        elif tap[COUNT] == 1:
            line = same[row + at[0], group, at[1] :]
            for x in range(0, width, LANES):
                store(out, (MARGIN + x,), load(line, (x,)))
        else:
            one, two = same[row + at[0], group, at[1] :], same[row + at[2], group, at[3] :]
            three, four = same[row + at[4], group, at[5] :], same[row + at[6], group, at[7] :]
            for x in range(0, width, LANES):
                first_pair = _mean(load(one, (x,)), load(two, (x,)))
                second_pair = _mean(load(three, (x,)), load(four, (x,)))
                store(out, (MARGIN + x,), _mean(first_pair, second_pair))


@inline
def dense(
    inputs: np.ndarray, weights: np.ndarray, biases: np.ndarray, width: int, outputs: np.ndarray
) -> None:
    """`weights` is uint32 (output group, input group, GROUP): a word for each output."""
    zeros = convert(dot_columns() & 0, np.int32)
    for x in range(0, width, DOT_LANES):
        inside = convert(dot_columns(), np.int32) < width - x
        for group in range(len(weights)):
            bias, words = biases[group], weights[group]
            first, second, third, fourth = (
                zeros + bias[0],
                zeros + bias[1],
                zeros + bias[2],
                zeros + bias[3],
            )
            for source in range(len(words)):
                activations = load_like(inputs, (source, MARGIN + x), zeros)
                first = add_dot(first, activations, words[source, 0])
                second = add_dot(second, activations, words[source, 1])
                third = add_dot(third, activations, words[source, 2])
                fourth = add_dot(fourth, activations, words[source, 3])
            word = _activation(first) | _activation(second) << 8
            word |= _activation(third) << 16 | _activation(fourth) << 24
            store(outputs, (group, MARGIN + x), where(inside, word, 0))


@inline
def store_group(
    inputs: np.ndarray, group: int, x: int, one: Vector, two: Vector, three: Vector, four: Vector
) -> None:
    """Four features in 16-bit lanes, which must not be negative. Larger ones saturate."""
    low, high = _saturated(one) | _saturated(two) << 8, _saturated(three) | _saturated(four) << 8
    store(inputs, (group, MARGIN + x), reinterpret(interleave(low, high), np.uint32))


@inline
def load_channel(outputs: np.ndarray, channel: int, x: int) -> Vector:
    words = load(outputs, (channel // c.GROUP, MARGIN + x))
    return convert(words >> 8 * (channel % c.GROUP), np.int16) & c.MAX_ACTIVATION


@inline
def _saturated(feature: Vector) -> Vector:
    return min(convert(feature, np.uint16), c.MAX_ACTIVATION)


@inline
def _activation(total: Vector) -> Vector:
    return min(max(total >> c.WEIGHT_SHIFT, 0), c.MAX_ACTIVATION)


@inline
def _mean(one: Vector, other: Vector) -> Vector:
    first, second = (
        convert(reinterpret(one, np.uint8), np.uint16),
        convert(reinterpret(other, np.uint8), np.uint16),
    )
    return reinterpret(convert((first + second + 1) >> 1, np.uint8), np.uint32)


@inline
def _halved(line: np.ndarray, first: int) -> Vector:
    low, high = load(line, (first,)), load(line, (first + LANES,))
    return _mean(evens(low, high), odds(low, high))
