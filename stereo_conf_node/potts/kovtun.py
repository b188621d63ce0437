"""Kovtun's labelling by halving each pixel's range of labels, and the cut that certifies it."""

from typing import Tuple

import numpy as np

from ..runtime.jit import inline, kernel
from .maxflow import EXCESS, SOURCE, Graph, cut, empty_graph, offsets
from .problem import Problem

_NO_LABEL = 1 << 40  # the least cost of an empty range


def kovtun(problem: Problem) -> Tuple[np.ndarray, np.ndarray, int]:
    """The labels, which of them are certified, and the number of cuts."""
    pixels, count = problem.costs.shape
    graph, everyone = empty_graph(*problem.shape), np.arange(pixels, dtype=np.uint32)
    low, high = np.zeros(pixels, np.int32), np.full(pixels, count, np.int32)
    # The least cost outside each pixel's range, and in its two halves.
    outside, halves = np.full(pixels, _NO_LABEL), np.empty((pixels, 2), np.int32)

    levels = (count - 1).bit_length()
    for _ in range(levels):
        _weigh_halves(problem, low, high, halves, graph)
        cut(graph, everyone)
        _take_half(graph.tree, halves, low, high, outside)
    _weigh_labels(problem, low, outside, graph)
    cut(graph, everyone)
    return low, graph.tree == SOURCE, levels + 1


@kernel
def _weigh_halves(
    problem: Problem, low: np.ndarray, high: np.ndarray, halves: np.ndarray, graph: Graph
) -> None:
    for pixel in range(len(low)):
        costs, start, stop = problem.costs[pixel], low[pixel], high[pixel]
        if stop - start > 1:
            middle = (start + stop) // 2
            halves[pixel, 0], halves[pixel, 1] = (
                _least(costs[start:middle]),
                _least(costs[middle:stop]),
            )
        else:
            halves[pixel, 0] = halves[pixel, 1] = 0
        _connect(problem, pixel, low, np.int64(halves[pixel, 0]) - halves[pixel, 1], 0, graph)


@kernel
def _take_half(
    tree: np.ndarray, halves: np.ndarray, low: np.ndarray, high: np.ndarray, outside: np.ndarray
) -> None:
    for pixel in range(len(low)):
        if high[pixel] - low[pixel] > 1:
            middle, lower = (low[pixel] + high[pixel]) // 2, tree[pixel] == SOURCE
            outside[pixel] = min(outside[pixel], halves[pixel, 1 if lower else 0])
            low[pixel], high[pixel] = (low[pixel], middle) if lower else (middle, high[pixel])


@kernel
def _weigh_labels(problem: Problem, labels: np.ndarray, outside: np.ndarray, graph: Graph) -> None:
    for pixel in range(len(labels)):
        _connect(
            problem, pixel, labels, problem.costs[pixel, labels[pixel]] - outside[pixel], 1, graph
        )


@inline
def _connect(
    problem: Problem, pixel: int, low: np.ndarray, price: int, per_dead_weight: int, graph: Graph
) -> None:
    """Keep the edges to pixels of the same range, and set the price of joining the source."""
    nodes, steps, live = graph.nodes, offsets(graph.width), 0
    for direction in range(4):
        weight = problem.weights[pixel, direction]
        if weight and low[np.uint32(pixel + steps[direction])] != low[pixel]:
            price += per_dead_weight * weight
            weight = 0
        nodes[pixel, direction] = weight
        live += weight
    # A price above all of its edges settles a pixel, however large it is.
    nodes[pixel, EXCESS] = -min(max(price, -live - 1), live + 1)


@inline
def _least(costs: np.ndarray) -> int:
    least = np.int32(costs[0])
    for index in range(len(costs)):
        least = min(least, np.int32(costs[index]))
    return least  # type: ignore[return-value]
