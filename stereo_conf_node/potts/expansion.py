"""Alpha-expansion on the pixels that are not certified.

A move involves only the pixels that the label could win, and of those only the connected groups
in or beside which something has changed since that label's last move.
"""

from typing import NamedTuple

import numpy as np

from ..runtime.jit import inline, kernel
from .maxflow import DOWN, EXCESS, RIGHT, SOURCE, Graph, cut, empty_graph, offsets
from .problem import Problem


class _Remainder(NamedTuple):
    pixels: np.ndarray
    costs: np.ndarray  # (labels, remainder), so that a move reads one row
    place: np.ndarray  # of each pixel of the grid in the remainder, or -1
    limit: np.ndarray  # a label that costs this much cannot win: the own cost plus all edges
    disturbed: np.ndarray  # the last move that changed the pixel or a neighbour
    joined: np.ndarray  # by pixel of the grid: the last move that it took part in
    members: np.ndarray


def expand(problem: Problem, labels: np.ndarray, certified: np.ndarray) -> None:
    """Improves `labels` in place, until no label's move changes anything."""
    pixels = np.flatnonzero(~certified).astype(np.uint32)
    place = np.full(len(labels), -1, np.int32)
    place[pixels] = np.arange(len(pixels))
    rest = _Remainder(
        pixels,
        np.ascontiguousarray(problem.costs[pixels].T, np.int32),
        place,
        problem.costs[pixels, labels[pixels]] + problem.weights[pixels].sum(axis=1, dtype=np.int64),
        np.zeros(len(pixels), np.int32),
        np.zeros(len(labels), np.int32),
        np.empty(len(pixels), np.uint32),
    )
    graph, count = empty_graph(*problem.shape), problem.costs.shape[1]
    move = last_change = 0
    while move - last_change < count:
        move += 1
        if _move(problem, rest, graph, labels, (move - 1) % count, move):
            last_change = move


@kernel
def _move(
    problem: Problem, rest: _Remainder, graph: Graph, labels: np.ndarray, alpha: int, move: int
) -> bool:
    members = rest.members[: _gather(problem, rest, labels, alpha, move)]
    for pixel in members:
        _connect(problem, rest, graph, labels, alpha, move, pixel)
    cut(graph, members)

    changed, steps = False, offsets(graph.width)
    for pixel in members:
        graph.nodes[pixel, :4] = 0
        if graph.tree[pixel] != SOURCE:
            continue
        own, changed = rest.place[pixel], True
        rest.limit[own] += np.int64(rest.costs[alpha, own]) - rest.costs[labels[pixel], own]
        labels[pixel], rest.disturbed[own] = alpha, move
        for direction in range(4):
            if problem.weights[pixel, direction] and rest.place[pixel + steps[direction]] >= 0:
                rest.disturbed[rest.place[pixel + steps[direction]]] = move
    return changed


@inline
def _gather(problem: Problem, rest: _Remainder, labels: np.ndarray, alpha: int, move: int) -> int:
    """List this move's pixels in `rest.members`, by flood fill from the disturbed ones."""
    costs, steps, count = rest.costs[alpha], offsets(problem.shape[1]), 0
    last_turn = move - len(rest.costs)
    for own in range(len(costs)):
        if costs[own] < rest.limit[own] and rest.disturbed[own] >= last_turn + (last_turn > 0):
            pixel = rest.pixels[own]
            if labels[pixel] != alpha:
                rest.members[count], rest.joined[pixel] = pixel, move
                count += 1
    done = 0 if last_turn > 0 else count  # in the first round, all are listed already
    while done < count:
        pixel = rest.members[done]
        done += 1
        for direction in range(4):
            other = pixel + steps[direction]
            if not problem.weights[pixel, direction] or rest.joined[other] == move:
                continue
            own = rest.place[other]
            if own >= 0 and costs[own] < rest.limit[own] and labels[other] != alpha:
                rest.members[count], rest.joined[other] = other, move
                count += 1
    count = 0
    for pixel in rest.pixels:  # a cut is quickest in raster order
        if rest.joined[pixel] == move:
            rest.members[count] = pixel
            count += 1
    return count


@inline
def _connect(
    problem: Problem,
    rest: _Remainder,
    graph: Graph,
    labels: np.ndarray,
    alpha: int,
    move: int,
    pixel: int,
) -> None:
    """Joining the source means switching to alpha."""
    own, label, steps, edges = rest.place[pixel], labels[pixel], offsets(graph.width), 0
    price = np.int64(rest.costs[alpha, own]) - rest.costs[label, own]
    for direction in range(4):
        weight, other = problem.weights[pixel, direction], pixel + steps[direction]
        capacity = 0
        if weight and rest.joined[other] != move:
            price += weight * (int(labels[other] != alpha) - int(labels[other] != label))
        elif weight and labels[other] == label:
            capacity = weight
        elif weight and direction in (RIGHT, DOWN):  # the edge heals only if both switch
            price, capacity = price - weight, weight
        graph.nodes[pixel, direction] = capacity
        edges += weight
    graph.nodes[pixel, EXCESS] = -min(max(price, -edges - 1), edges + 1)
