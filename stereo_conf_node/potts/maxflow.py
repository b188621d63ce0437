"""Boykov and Kolmogorov's max-flow, for a 4-connected grid.

Two trees of unsaturated arcs grow from the source and the sink. Where they touch, flow is
pushed, and the nodes that it cuts off look for new parents.
"""

from typing import NamedTuple, Tuple

import numpy as np

from ..runtime.jit import inline, kernel

RIGHT, LEFT, DOWN, UP = range(4)  # direction ^ 1 is the opposite one
SOURCE, FREE, SINK = 1, 0, -1

# A node's record starts with the residual capacities of its four outgoing arcs.
EXCESS, _PARENT, _STAMP, _DEPTH = range(4, 8)
_TERMINAL, _ORPHAN = 4, 5  # parents other than a direction
_UNREACHABLE = 1 << 30


class Graph(NamedTuple):
    """Arcs off the grid, and arcs to nodes outside a cut, must have no capacity either way."""

    nodes: np.ndarray  # int32 (pixels, 8). EXCESS is the source's arc, or minus the sink's
    tree: np.ndarray  # after a cut, SOURCE marks the smallest source set
    queued: np.ndarray
    active: np.ndarray  # rings
    orphans: np.ndarray
    width: int


def empty_graph(height: int, width: int) -> Graph:
    count = height * width
    rings = np.empty((2, 1 << count.bit_length()), np.uint32)
    tree, queued = np.zeros((2, count), np.int8)
    return Graph(np.zeros((count, 8), np.int32), tree, queued, rings[0], rings[1], width)


@inline
def offsets(width: int) -> Tuple[int, int, int, int]:
    return 1, -1, width, -width


@inline
def _neighbour(graph: Graph, node: int, direction: int) -> int:
    step = (1 if direction < DOWN else graph.width) * (1 - 2 * (direction & 1))
    return np.uint32(node + step)  # type: ignore[return-value]


@kernel
def cut(graph: Graph, members: np.ndarray) -> None:
    """Push the most flow among the nodes `members`."""
    nodes, tree, mask = graph.nodes, graph.tree, len(graph.active) - 1
    for node in members:
        _pass_on(graph, node)
    for node in members:
        tree[node] = np.sign(nodes[node, EXCESS])
        nodes[node, _PARENT], nodes[node, _STAMP], nodes[node, _DEPTH] = _TERMINAL, 0, 1
    head = tail = time = 0
    for node in members:
        if tree[node] != FREE and _at_frontier(graph, node):
            tail = _activate(graph, node, tail)

    while head < tail:
        node = graph.active[head & mask]
        direction, tail = _grow(graph, node, tail) if tree[node] != FREE else (-1, tail)
        if direction < 0:
            graph.queued[node] = 0
            head += 1
            continue
        time += 1
        if tree[node] == SINK:
            node, direction = _neighbour(graph, node, direction), direction ^ 1
        tail = _adopt(graph, _augment(graph, node, direction), time, tail)


@inline
def _pass_on(graph: Graph, node: int) -> None:
    """Move a node's excess, of either sign, to the neighbours that come after it.

    This changes no cut's cost, and in one pass cancels most of the flow that the trees would
    otherwise carry path by path.
    """
    nodes = graph.nodes
    for direction in (RIGHT, DOWN):
        other = _neighbour(graph, node, direction)
        if other < len(nodes):
            flow = min(
                max(nodes[node, EXCESS], -nodes[other, direction ^ 1]), nodes[node, direction]
            )
            nodes[node, EXCESS] -= flow
            nodes[other, EXCESS] += flow
            nodes[node, direction] -= flow
            nodes[other, direction ^ 1] += flow


@inline
def _linked(graph: Graph, node: int, direction: int) -> bool:
    if graph.nodes[node, direction] > 0:
        return True
    other = _neighbour(graph, node, direction)
    return other < len(graph.nodes) and graph.nodes[other, direction ^ 1] > 0


@inline
def _capacity(graph: Graph, side: int, parent: int, direction: int) -> int:
    """Of the arc that would make the neighbour a child of `parent` in the tree `side`."""
    if side == SOURCE:
        return graph.nodes[parent, direction]
    child = _neighbour(graph, parent, direction)
    return graph.nodes[child, direction ^ 1] if child < len(graph.nodes) else 0


@inline
def _at_frontier(graph: Graph, node: int) -> bool:
    for direction in range(4):
        other = _neighbour(graph, node, direction)
        if other < len(graph.tree) and graph.tree[other] != graph.tree[node]:
            return True
    return False


@inline
def _activate(graph: Graph, node: int, tail: int) -> int:
    if graph.queued[node]:
        return tail
    graph.queued[node], graph.active[tail & (len(graph.active) - 1)] = 1, node
    return tail + 1


@inline
def _grow(graph: Graph, node: int, tail: int) -> Tuple[int, int]:
    """Take in free neighbours. Returns the direction of the other tree, or -1."""
    nodes, tree, side = graph.nodes, graph.tree, graph.tree[node]
    for direction in range(4):
        if _capacity(graph, side, node, direction) == 0:
            continue
        other = _neighbour(graph, node, direction)
        if tree[other] == -side:
            return direction, tail
        is_free = tree[other] == FREE
        if is_free or (
            nodes[other, _STAMP] <= nodes[node, _STAMP]
            and nodes[other, _DEPTH] > nodes[node, _DEPTH]
        ):
            nodes[other, _PARENT], nodes[other, _STAMP] = direction ^ 1, nodes[node, _STAMP]
            nodes[other, _DEPTH] = nodes[node, _DEPTH] + 1
        if is_free:
            tree[other] = side
            tail = _activate(graph, other, tail)
    return -1, tail


@inline
def _augment(graph: Graph, start: int, bridge: int) -> int:
    """Saturate the path through the arc from `start`. Returns the number of orphans."""
    nodes, ends = graph.nodes, ((SOURCE, start), (SINK, _neighbour(graph, start, bridge)))
    flow = nodes[start, bridge]
    for side, node in ends:
        while nodes[node, _PARENT] != _TERMINAL:
            up = nodes[node, _PARENT]
            parent = _neighbour(graph, node, up)
            flow = min(flow, nodes[parent, up ^ 1] if side == SOURCE else nodes[node, up])
            node = parent
        flow = min(flow, abs(nodes[node, EXCESS]))

    nodes[start, bridge] -= flow
    nodes[ends[1][1], bridge ^ 1] += flow
    count = 0
    for side, node in ends:
        at_root = False
        while not at_root:
            up = nodes[node, _PARENT]
            at_root = up == _TERMINAL
            parent = node if at_root else _neighbour(graph, node, up)
            if at_root:
                nodes[node, EXCESS] -= side * flow
                remaining = nodes[node, EXCESS]
            else:
                nodes[parent, up ^ 1] -= side * flow
                nodes[node, up] += side * flow
                remaining = nodes[parent, up ^ 1] if side == SOURCE else nodes[node, up]
            if remaining == 0:
                nodes[node, _PARENT], graph.orphans[count] = _ORPHAN, node
                count += 1
            node = parent
    return count


@inline
def _adopt(graph: Graph, count: int, time: int, tail: int) -> int:
    """Give each orphan the parent nearest the terminal, or free it and orphan its children."""
    nodes, tree, mask = graph.nodes, graph.tree, len(graph.orphans) - 1
    done = 0
    while done < count:
        node = graph.orphans[done & mask]
        done += 1
        side, best, best_depth = tree[node], -1, _UNREACHABLE
        for direction in range(4):
            if _capacity(graph, -side, node, direction) > 0:
                other = _neighbour(graph, node, direction)
                depth = _depth(graph, other, time) if tree[other] == side else _UNREACHABLE
                if depth < best_depth:
                    best, best_depth = direction, depth
        if best >= 0:
            nodes[node, _PARENT], nodes[node, _STAMP], nodes[node, _DEPTH] = (
                best,
                time,
                best_depth + 1,
            )
            continue

        tree[node] = FREE
        for direction in range(4):
            other = _neighbour(graph, node, direction)
            if _linked(graph, node, direction) and tree[other] == side:
                if _capacity(graph, -side, node, direction) > 0:
                    tail = _activate(graph, other, tail)
                if nodes[other, _PARENT] == direction ^ 1:
                    nodes[other, _PARENT], graph.orphans[count & mask] = _ORPHAN, other
                    count += 1
    return tail


@inline
def _depth(graph: Graph, start: int, time: int) -> int:
    """Arcs to the terminal. The path is stamped, so that later searches stop at it."""
    nodes, node, depth = graph.nodes, start, 0
    while nodes[node, _STAMP] != time:
        up = nodes[node, _PARENT]
        if up == _ORPHAN:
            return _UNREACHABLE
        if up == _TERMINAL:
            nodes[node, _STAMP], nodes[node, _DEPTH] = time, 1
        else:
            node, depth = _neighbour(graph, node, up), depth + 1
    depth += nodes[node, _DEPTH]
    node, remaining = start, depth
    while nodes[node, _STAMP] != time:
        nodes[node, _STAMP], nodes[node, _DEPTH] = time, remaining
        node, remaining = _neighbour(graph, node, nodes[node, _PARENT]), remaining - 1
    return depth
