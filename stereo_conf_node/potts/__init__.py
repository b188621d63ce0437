"""Potts labelling on a grid, with a proof of optimality for most pixels.

The energy is the sum of each pixel's cost for its label, plus the weight of each edge between
4-neighbours whose labels differ. The method is Gridchyn and Kolmogorov's (ICCV 2013).
"""

from typing import NamedTuple

import numpy as np

from .expansion import expand
from .kovtun import kovtun
from .problem import Problem, Weight, checked_problem, energy

__all__ = ["Labelling", "certify", "minimize"]


class Labelling(NamedTuple):
    labels: np.ndarray  # int32 (height, width)
    certified: np.ndarray  # bool: every global minimum gives the pixel this label
    energy: int
    cuts: int  # max-flows over the whole grid


def certify(costs: np.ndarray, weight: Weight) -> Labelling:
    """Kovtun's labelling and its certified pixels, in ceil(1 + log2 k) cuts.

    `costs` holds integers, (height, width, k). `weight` is one integer, or a pair of arrays:
    (height, width - 1) for the edges to the right and (height - 1, width) for those downwards.
    """
    problem = checked_problem(costs, weight)
    return _labelling(problem, *kovtun(problem))


def minimize(costs: np.ndarray, weight: Weight) -> Labelling:
    """As `certify`, then alpha-expansion on the pixels that are not certified."""
    problem = checked_problem(costs, weight)
    labels, certified, cuts = kovtun(problem)
    expand(problem, labels, certified)
    return _labelling(problem, labels, certified, cuts)


def _labelling(problem: Problem, labels: np.ndarray, certified: np.ndarray, cuts: int) -> Labelling:
    shape = problem.shape
    return Labelling(labels.reshape(shape), certified.reshape(shape), energy(problem, labels), cuts)
