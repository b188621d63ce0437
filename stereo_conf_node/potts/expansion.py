"""Alpha-expansion on the pixels that are not certified.

A move involves only the pixels that its label could win, and resumes the flow of that label's
last move. That flow left no pixel with an excess, so new excess lies only where labels have
changed since. A cut takes those pixels, and widens until the pixels that switch lie inside it.
The result is that of a cut over the whole grid.
"""

from typing import NamedTuple

import numpy as np

from ..runtime.jit import inline, kernel
from .maxflow import DOWN, EXCESS, RIGHT, SOURCE, Graph, cut, empty_graph, offsets
from .problem import Problem

_FIRST_REACH = 2  # pixels that a cut first widens by; it doubles from there


class _Remainder(NamedTuple):
    pixels: np.ndarray
    place: np.ndarray  # of each pixel of the grid in the remainder, or -1
    costs: np.ndarray  # (labels, remainder), so that a move reads one row
    flows: np.ndarray  # (labels, remainder, 2): rightwards and downwards
    limit: np.ndarray  # a label that costs this much cannot win: the own cost plus all edges
    disturbed: np.ndarray  # the last move that changed the pixel or a neighbour
    joined: np.ndarray  # by pixel of the grid: whether it is among the members
    members: np.ndarray  # the pixels of one cut


class _Move(NamedTuple):
    problem: Problem
    rest: _Remainder
    labels: np.ndarray
    alpha: int


def expand(problem: Problem, labels: np.ndarray, certified: np.ndarray) -> None:
    """Improves `labels` in place, until no label's move changes anything."""
    pixels, count = np.flatnonzero(~certified).astype(np.uint32), problem.costs.shape[1]
    place = np.full(len(labels), -1, np.int32)
    place[pixels] = np.arange(len(pixels))
    edges = problem.weights[pixels].sum(axis=1, dtype=np.int64)
    rest = _Remainder(
        pixels=pixels,
        place=place,
        costs=np.empty((count, len(pixels)), np.int32),
        flows=np.zeros((count, len(pixels), 2), np.min_scalar_type(-1 - problem.weights.max())),
        limit=problem.costs[pixels, labels[pixels]] + edges,
        disturbed=np.zeros(len(pixels), np.int32),
        joined=np.zeros(len(labels), np.bool_),
        members=np.empty(len(pixels), np.uint32),
    )
    _transpose(problem.costs, pixels, rest.costs)
    graph, number, last_change = empty_graph(*problem.shape), 0, 0
    while number - last_change < count:
        move = _Move(problem, rest, labels, number % count)
        number += 1
        if _make(move, graph, number):
            last_change = number


@kernel
def _transpose(costs: np.ndarray, pixels: np.ndarray, out: np.ndarray) -> None:
    block = 64  # pixels, whose costs stay in the cache
    for start in range(0, len(pixels), block):
        for label in range(len(out)):
            for own in range(start, min(start + block, len(pixels))):
                out[label, own] = costs[pixels[own], label]


@kernel
def _make(move: _Move, graph: Graph, number: int) -> bool:
    """Whether any label changed. Moves are numbered from 1."""
    count, reach = _join_disturbed(move, number), _FIRST_REACH
    while True:
        members = move.rest.members[:count]
        for pixel in members:
            _connect(move, graph, pixel)
        cut(graph, members)
        _keep_flows(move, graph, members)
        enclosed = _is_enclosed(move, graph, members)
        count = _leave_graph(move, graph, members)
        if enclosed:
            break
        count, reach = _join_around(move, count, reach), 2 * reach
    for pixel in members[:count]:
        _switch(move, pixel, number)
    return count > 0


@inline
def _can_switch(move: _Move, pixel: int) -> bool:
    own = move.rest.place[pixel]
    if own < 0 or move.labels[pixel] == move.alpha:
        return False
    return move.rest.costs[move.alpha, np.uint32(own)] < move.rest.limit[np.uint32(own)]


@inline
def _join_disturbed(move: _Move, number: int) -> int:
    """Join the pixels at or beside which a label has changed since alpha's last move."""
    rest, last_turn, count = move.rest, number - len(move.rest.costs), 0
    for own, pixel in enumerate(rest.pixels):
        if (last_turn < 1 or rest.disturbed[own] > last_turn) and _can_switch(move, pixel):
            rest.members[count], rest.joined[pixel] = pixel, True
            count += 1
    return count


@inline
def _join_around(move: _Move, count: int, reach: int) -> int:
    """Join the first `count` members, and the pixels within `reach` steps of them."""
    rest, steps, done = move.rest, offsets(move.problem.shape[1]), 0
    for pixel in rest.members[:count]:
        rest.joined[pixel] = True
    for _ in range(reach):
        ring, done = rest.members[done:count], count
        for pixel in ring:
            for direction in range(4):
                other = np.uint32(pixel + steps[direction])
                if move.problem.weights[pixel, direction] and _is_left_out(move, other):
                    rest.members[count], rest.joined[other] = other, True
                    count += 1
    return count


@inline
def _is_left_out(move: _Move, pixel: int) -> bool:
    return not move.rest.joined[pixel] and _can_switch(move, pixel)


@inline
def _connect(move: _Move, graph: Graph, pixel: int) -> None:
    """Joining the source means switching to alpha. Flow to a pixel left out stays as it was."""
    problem, rest, labels, alpha = move
    own, label, steps = np.uint32(rest.place[pixel]), labels[pixel], offsets(graph.width)
    price = np.int64(rest.costs[alpha, own]) - rest.costs[label, own]
    edges = outflow = 0
    for direction in range(4):
        weight, other = problem.weights[pixel, direction], np.uint32(pixel + steps[direction])
        graph.nodes[pixel, direction] = 0
        if not weight:
            continue
        edges += weight
        alike = labels[other] == label
        if not (rest.joined[other] or _can_switch(move, other)):
            if alike:
                price += weight
            elif labels[other] == alpha:
                price -= weight
            continue

        # An edge between two labels heals only if both ends switch: the earlier end gains its
        # weight, and pays it back unless the later one follows.
        backward = weight if alike else 0
        if direction in (RIGHT, DOWN):
            price -= weight - backward
            flow = max(rest.flows[alpha, own, _edge(direction)], -backward)
            spare = weight - flow
        else:
            earlier = np.uint32(rest.place[other])
            flow = -max(rest.flows[alpha, earlier, _edge(direction)], -backward)
            spare = backward - flow
        outflow += flow
        if rest.joined[other]:
            graph.nodes[pixel, direction] = spare
    # A price above all of its edges settles a pixel, however large it is.
    graph.nodes[pixel, EXCESS] = -min(max(price, -edges - 1), edges + 1) - outflow


@inline
def _edge(direction: int) -> int:
    """The index in `flows`, from either end."""
    return direction // 2


@inline
def _keep_flows(move: _Move, graph: Graph, members: np.ndarray) -> None:
    problem, rest, _, alpha = move
    steps = offsets(graph.width)
    for pixel in members:
        own = np.uint32(rest.place[pixel])
        for direction in (RIGHT, DOWN):
            weight = problem.weights[pixel, direction]
            if weight and rest.joined[np.uint32(pixel + steps[direction])]:
                rest.flows[alpha, own, _edge(direction)] = weight - graph.nodes[pixel, direction]


@inline
def _is_enclosed(move: _Move, graph: Graph, members: np.ndarray) -> bool:
    """Whether no member that wants to switch borders a pixel left out."""
    steps = offsets(graph.width)
    for pixel in members:
        if graph.tree[pixel] == SOURCE:
            for direction in range(4):
                other = np.uint32(pixel + steps[direction])
                if move.problem.weights[pixel, direction] and _is_left_out(move, other):
                    return False
    return True


@inline
def _leave_graph(move: _Move, graph: Graph, members: np.ndarray) -> int:
    """Empty the graph. Move the members that want to switch to the front, and count them."""
    count = 0
    for pixel in members:
        for direction in range(4):
            graph.nodes[pixel, direction] = 0
        move.rest.joined[pixel] = False
        if graph.tree[pixel] == SOURCE:
            members[count] = pixel
            count += 1
    return count


@inline
def _switch(move: _Move, pixel: int, number: int) -> None:
    problem, rest, labels, alpha = move
    own, steps = rest.place[pixel], offsets(problem.shape[1])
    rest.limit[own] += np.int64(rest.costs[alpha, own]) - rest.costs[labels[pixel], own]
    labels[pixel], rest.disturbed[own] = alpha, number
    for direction in range(4):
        if problem.weights[pixel, direction] and rest.place[pixel + steps[direction]] >= 0:
            rest.disturbed[rest.place[pixel + steps[direction]]] = number
