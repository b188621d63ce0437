"""Orders a frame's kernel launches into the branches of a CUDA graph.

A kernel's signature tells which buffers it writes: those that are not `const`. So the stages
declare nothing, and launches that share no written buffer may run side by side.
"""

import re
from typing import Any, Dict, List, NamedTuple, Sequence, Set, Tuple

import numpy as np

_SIGNATURE = re.compile(r"^KERNEL\([^)]*\)\s+(\w+)\(([^)]*)\)", re.MULTILINE)
_SCALARS = {"int": np.int32, "i64": np.int64, "float": np.float32}


class Launch(NamedTuple):
    kernel: str
    grid: Tuple[int, ...]
    block: Tuple[int, ...]
    arguments: Tuple[Any, ...]
    reads: Set[int]  # the `id` of each buffer
    writes: Set[int]


class Node(NamedTuple):
    launch: Launch
    branch: int  # a branch's nodes run in order
    after: Sequence[int]  # the nodes of other branches that must finish first


class Signatures:
    def __init__(self, source: str) -> None:
        self.parameters: Dict[str, List[List[str]]] = {
            kernel: [parameter.replace("*", " * ").split() for parameter in parameters.split(",")]
            for kernel, parameters in _SIGNATURE.findall(source)
        }

    def bind(
        self, kernel: str, grid: Tuple[int, ...], block: Tuple[int, ...], values: Sequence[Any]
    ) -> Launch:
        """Gives each number the type that the kernel declares."""
        assert len(values) == len(self.parameters[kernel]), kernel
        arguments: List[Any] = []
        reads: Set[int] = set()
        writes: Set[int] = set()
        for words, value in zip(self.parameters[kernel], values):
            if "*" in words:
                (reads if words[0] == "const" else writes).add(id(value))
            arguments.append(value if "*" in words else _SCALARS[words[0]](value))
        return Launch(kernel, grid, block, tuple(arguments), reads, writes)


def in_sequence(launches: Sequence[Launch]) -> List[Node]:
    return [Node(launch, 0, ()) for launch in launches]


def side_by_side(launches: Sequence[Launch]) -> List[Node]:
    """Each launch goes on the branch of the latest one that it needs, if that branch is free."""
    nodes: List[Node] = []
    tips: List[int] = []  # each branch's last node
    ancestors: List[Set[int]] = []
    for index, launch in enumerate(launches):
        needed = {i for i in range(index) if _conflict(launches[i], launch)}
        implied: Set[int] = set().union(*(ancestors[i] for i in needed))
        ancestors.append(needed | implied)
        parents = needed - implied
        continued = max(parents.intersection(tips), default=None)
        if continued is None:
            tips.append(index)
        else:
            tips[tips.index(continued)] = index
        nodes.append(Node(launch, tips.index(index), sorted(parents - {continued})))
    return nodes


def _conflict(one: Launch, other: Launch) -> bool:
    return bool(one.writes & (other.reads | other.writes) or one.reads & other.writes)
