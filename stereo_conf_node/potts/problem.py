"""A Potts problem, checked and laid out for the solvers."""

from typing import Any, NamedTuple, Tuple, Union

import numpy as np

from ..errors import InputError
from ..runtime.jit import kernel
from .maxflow import DOWN, LEFT, RIGHT, UP, offsets

Weight = Union[int, Tuple[np.ndarray, np.ndarray]]
MAX_COST = 2**31 - 1
MAX_WEIGHT = 2**26  # a pixel's edges and its terminal arc then sum within 32 bits
MAX_PIXELS = 2**28


class Problem(NamedTuple):
    costs: np.ndarray  # (pixels, labels)
    weights: np.ndarray  # int32 (pixels, 4): towards each neighbour; 0 off the grid
    shape: Tuple[int, int]


def checked_problem(costs: Any, weight: Any) -> Problem:
    costs = np.asarray(costs)
    if costs.ndim != 3 or not costs.size or costs.shape[0] * costs.shape[1] > MAX_PIXELS:
        raise InputError(
            f"costs has the shape {costs.shape}: it must be (height, width, labels), "
            f"with 1 to {MAX_PIXELS:,} pixels"
        )
    _check_integers("costs", costs, -MAX_COST, MAX_COST)
    height, width, count = costs.shape
    if costs.dtype not in (np.uint16, np.int32, np.int64):  # each type is compiled on its own
        costs = costs.astype(np.int32)

    shapes = (height, width - 1), (height - 1, width)
    per_edge = isinstance(weight, (tuple, list))
    given = [np.asarray(part) for part in (weight if per_edge else (weight, weight))]
    if [part.shape for part in given] != (list(shapes) if per_edge else [(), ()]):
        found = [part.shape for part in given] if per_edge else given[0].shape
        raise InputError(
            f"weight has the shape {found}: give one integer, or a pair of arrays shaped "
            f"{shapes[0]} for the edges to the right and {shapes[1]} for those downwards"
        )
    for part in given:
        _check_integers("weight", part, 0, MAX_WEIGHT)
    weights = np.zeros((height, width, 4), np.int32)
    weights[:, :-1, RIGHT] = weights[:, 1:, LEFT] = given[0]
    weights[:-1, :, DOWN] = weights[1:, :, UP] = given[1]
    return Problem(
        np.ascontiguousarray(costs).reshape(-1, count), weights.reshape(-1, 4), (height, width)
    )


def _check_integers(name: str, values: np.ndarray, low: int, high: int) -> None:
    if values.dtype.kind not in "iu":
        raise InputError(f"{name} is {values.dtype}: scale and round it to integers up to {high:,}")
    limits = np.iinfo(values.dtype)
    if values.size and (limits.min < low - 1 or limits.max > high):
        for value in (int(values.min()), int(values.max())):
            if not low <= value <= high:
                raise InputError(f"{name} holds {value:,}: keep it from {low:,} to {high:,}")


@kernel
def energy(problem: Problem, labels: np.ndarray) -> int:
    total, steps = 0, offsets(problem.shape[1])
    for pixel in range(len(labels)):
        total += problem.costs[pixel, labels[pixel]]
        for direction in (RIGHT, DOWN):
            weight = problem.weights[pixel, direction]
            if weight and labels[pixel + steps[direction]] != labels[pixel]:
                total += weight
    return total
