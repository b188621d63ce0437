"""Fits the model's tables by penalised logistic regression."""

from typing import List, Tuple

import numpy as np

from ..backends import constants as c
from ..backends.cues import Cue
from ..model import Model, interpolation
from ..presentation.progress import progress
from ..runtime.jit import cached
from .training import Samples

_SMOOTHNESS = 60.0  # the penalty on steps between a table's neighbouring knots
_SHRINKAGE = 0.3
_CONVERGED = 1e-3  # the largest change of a logit in one step
_MAX_STEPS = 60
_FEW_EXAMPLES = 30


class Regression:
    """Fits tables with the layout of `template`. The weights are their logits, flattened."""

    def __init__(self, template: Model) -> None:
        self._template = template
        self._spread = interpolation(template.knots)
        tables, knots = len(template.cue_pairs), len(template.knots)
        steps = np.diff(np.eye(knots), axis=0)
        along_one = np.kron(steps.T @ steps, np.eye(knots))
        along_other = np.kron(np.eye(knots), steps.T @ steps)
        one_table = _SMOOTHNESS * (along_one + along_other) + _SHRINKAGE * np.eye(knots**2)
        self._penalty = np.kron(np.eye(tables), one_table)

    def fit(self, groups: List[Samples]) -> Tuple[np.ndarray, np.ndarray]:
        """The weights, and the loss's curvature near them."""
        weights = np.zeros(len(self._penalty))
        for step in progress(range(_MAX_STEPS), "fitting", total=float("inf")):
            curvature = self._penalty + sum(self._curvature(weights, group) for group in groups)
            change = np.linalg.solve(curvature, self._gradient(weights, groups))
            weights -= change
            if step > 2 and np.abs(change).max() < 100 * _CONVERGED:
                break
        return self._polished(weights, curvature, groups), curvature

    def fit_without(
        self, held_out: Samples, others: List[Samples], weights: np.ndarray, curvature: np.ndarray
    ) -> np.ndarray:
        """The optimum for `others` alone, reached quickly from the fit to everything."""
        return self._polished(weights, curvature - 0.9 * self._curvature(weights, held_out), others)

    def model(self, weights: np.ndarray) -> Model:
        logits = np.rint(weights * c.LOGIT_STEPS).astype(int)
        return self._template._replace(logits=logits.reshape(self._template.logits.shape))

    def _polished(
        self, weights: np.ndarray, curvature: np.ndarray, groups: List[Samples]
    ) -> np.ndarray:
        inverse = np.linalg.inv(curvature)
        for _ in range(_MAX_STEPS):
            change = inverse @ self._gradient(weights, groups)
            largest = np.abs(change).max()
            weights = weights - change / max(2 * largest, 1)
            if largest < _CONVERGED:
                break
        return weights

    def _probabilities(self, weights: np.ndarray, samples: Samples) -> np.ndarray:
        dense = self._spread @ weights.reshape(self._template.logits.shape) @ self._spread.T
        return 1 / (1 + np.exp(-_logits(samples.cues, self._template.cue_pairs, dense)))

    def _gradient(self, weights: np.ndarray, groups: List[Samples]) -> np.ndarray:
        pairs = self._template.cue_pairs
        dense = np.zeros((len(pairs), c.CUE_LEVELS, c.CUE_LEVELS))
        for group in groups:
            residual = self._probabilities(weights, group) - group.right
            _accumulate(group.cues, pairs, residual, dense)
        return (self._spread.T @ dense @ self._spread).ravel() + self._penalty @ weights

    def _curvature(self, weights: np.ndarray, samples: Samples) -> np.ndarray:
        probability = self._probabilities(weights, samples)
        variance = probability * (1 - probability)
        lower = np.zeros_like(self._penalty)
        _outer_products(samples.cues, self._template.cue_pairs, self._spread, variance, lower)
        return lower + np.tril(lower, -1).T


def unseen_cues(template: Model, samples: Samples) -> List[str]:
    """Says where a cue has too few examples for the fit to mean anything."""
    warnings = []
    for cue in np.unique(template.cue_pairs):
        counts = np.bincount(samples.cues[:, cue], minlength=c.CUE_LEVELS)
        halves = zip(("lower", "upper"), counts.reshape(2, -1).sum(axis=1))
        warnings += [
            f"the cue {Cue(cue).name.lower()} has {count} examples in the {half} half of its "
            "range, so the model rests on simulation there: add scenes that differ more"
            for half, count in halves
            if count < _FEW_EXAMPLES
        ]
    return warnings


@cached
def _logits(cues: np.ndarray, pairs: np.ndarray, dense: np.ndarray) -> np.ndarray:
    logits = np.zeros(len(cues))
    for i in range(len(cues)):
        for table in range(len(pairs)):
            logits[i] += dense[table, cues[i, pairs[table, 0]], cues[i, pairs[table, 1]]]
    return logits


@cached
def _accumulate(cues: np.ndarray, pairs: np.ndarray, values: np.ndarray, dense: np.ndarray) -> None:
    for i in range(len(cues)):
        for table in range(len(pairs)):
            dense[table, cues[i, pairs[table, 0]], cues[i, pairs[table, 1]]] += values[i]


@cached
def _outer_products(
    cues: np.ndarray, pairs: np.ndarray, spread: np.ndarray, scales: np.ndarray, lower: np.ndarray
) -> None:
    """Add each sample's features times themselves. A sample touches at most four knots a table."""
    knots = spread.shape[1]
    first_knot = np.array([min(np.flatnonzero(shares)[0], knots - 2) for shares in spread])
    index, value = np.empty(4 * len(pairs), np.uint32), np.empty(4 * len(pairs))
    for i in range(len(cues)):
        count = 0
        for table in range(len(pairs)):
            one, other = cues[i, pairs[table, 0]], cues[i, pairs[table, 1]]
            for row in range(first_knot[one], first_knot[one] + 2):
                for column in range(first_knot[other], first_knot[other] + 2):
                    index[count] = (table * knots + row) * knots + column
                    value[count] = spread[one, row] * spread[other, column]
                    count += value[count] != 0
        for a in range(count):
            line, scaled = lower[index[a]], scales[i] * value[a]
            for b in range(a + 1):
                line[index[b]] += scaled * value[b]
