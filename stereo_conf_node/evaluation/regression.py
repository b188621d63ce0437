"""Penalised logistic regression for a sum of tables, each bilinear in two cues."""

from typing import NamedTuple, Sequence, Union

import numpy as np

from ..backends import constants as c
from ..model import interpolation
from ..runtime.jit import cached

_SMOOTHNESS = 60.0  # the penalty on steps between a table's neighbouring knots
_SHRINKAGE = 0.3
_CONVERGED = 2e-5  # of the loss: what a step must gain for another to follow
_MAX_STEPS = 40
_CURVATURE_SAMPLES = 100_000


class Samples(NamedTuple):
    cues: np.ndarray  # uint8 (samples, cues)
    right: np.ndarray  # bool
    weights: np.ndarray


class Regression:
    """The weights are the tables' logits at their knots: (tables, knots, knots)."""

    def __init__(self, cue_pairs: np.ndarray, knots: Sequence[int], stiffness: float = 1.0) -> None:
        self._pairs, self._spread = cue_pairs, interpolation(knots)
        self._shape = (len(cue_pairs), len(knots), len(knots))
        identity = np.eye(len(knots))
        steps = np.diff(identity, axis=0)
        roughness = np.kron(steps.T @ steps, identity) + np.kron(identity, steps.T @ steps)
        one_table = _SMOOTHNESS * roughness + _SHRINKAGE * np.eye(len(roughness))
        self._penalty = np.kron(np.eye(len(cue_pairs)), stiffness * one_table)

    def fit(
        self, samples: Samples, start: np.ndarray, given: Union[np.ndarray, float] = 0.0
    ) -> np.ndarray:
        """Newton's method, halving any step that overshoots. The tables add to `given` logits."""
        weights = start.ravel()
        logits = given + self.logits(weights, samples.cues)
        loss = self._loss(weights, logits, samples)
        for _ in range(_MAX_STEPS):
            step = self._newton_step(weights, logits, samples)
            change, before = self.logits(step, samples.cues), loss
            for length in 0.5 ** np.arange(8):
                loss = self._loss(weights - length * step, logits - length * change, samples)
                if loss < before:
                    break
            weights, logits = weights - length * step, logits - length * change
            if before - loss < _CONVERGED * loss:
                break
        return weights.reshape(self._shape)

    def logits(self, weights: np.ndarray, cues: np.ndarray) -> np.ndarray:
        dense = self._spread @ weights.reshape(self._shape) @ self._spread.T
        return _look_up(cues, self._pairs, dense)

    def _loss(self, weights: np.ndarray, logits: np.ndarray, samples: Samples) -> float:
        surprise = np.logaddexp(0, np.where(samples.right, -logits, logits))
        return float(surprise @ samples.weights + weights @ self._penalty @ weights / 2)

    def _newton_step(self, weights: np.ndarray, logits: np.ndarray, samples: Samples) -> np.ndarray:
        probability = (1 + np.tanh(logits / 2)) / 2
        dense = np.zeros((len(self._pairs), c.CUE_LEVELS, c.CUE_LEVELS))
        errors = samples.weights * (probability - samples.right)
        _accumulate(samples.cues, self._pairs, errors, dense)
        gradient = (self._spread.T @ dense @ self._spread).ravel() + self._penalty @ weights
        return np.linalg.solve(self._curvature(probability, samples) + self._penalty, gradient)

    def _curvature(self, probability: np.ndarray, samples: Samples) -> np.ndarray:
        """Estimated from some of the samples, each drawn as often as it matters."""
        variance = samples.weights * probability * (1 - probability)
        least = variance.sum() / _CURVATURE_SAMPLES
        drawn = variance > least * np.random.RandomState(0).uniform(size=len(variance))
        scales, lower = np.maximum(variance[drawn], least), np.zeros_like(self._penalty)
        _outer_products(samples.cues[drawn], self._pairs, self._spread, scales, lower)
        return lower + np.tril(lower, -1).T


@cached
def _look_up(cues: np.ndarray, pairs: np.ndarray, dense: np.ndarray) -> np.ndarray:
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
