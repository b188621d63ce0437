"""Tells a sideways turn of one camera from a bend that was always there.

Both bend the rows into a saddle, but only a turn shifts the disparities, and only a turn appears.
A saddle fitted to a whole frame also changes as texture moves over an imperfect lens, so each zone
of the image is compared with its own past instead. Turns are in pixels of saddle.
"""

from typing import Optional, Sequence, Tuple

import numpy as np

from .misalignment import SADDLE, Shape, limits, rms
from .row_fit import PROBE_ERROR, Attempt, robust

_SMALLEST_TURN = 0.1  # of the bend's limit
_SIGNIFICANT = 3.0  # standard errors
_LEARNT = 16 / PROBE_ERROR**2  # the weight at which a zone's reference stops changing
# A calibration's error also shows as row error that grows with disparity: in pixels a pixel.
_PARALLAX_SPREAD = 0.05
_GAIN_ERROR = 0.25  # probes read a shift a little short, by a share that depends on their texture
_MOTIONS = SADDLE + 1  # the terms that a camera's movement can change


class TurnDetector:
    def __init__(self, shape: Shape) -> None:
        self.smallest = _SMALLEST_TURN * float(limits(shape)[SADDLE])
        spreads = np.r_[8 * limits(shape)[:_MOTIONS], [_PARALLAX_SPREAD] * _MOTIONS]
        self._prior = np.diag(spreads**-2.0)
        self._slack = shape[1] / 200  # pixels of disparity that a turn itself may add
        self._sums: Optional[np.ndarray] = None  # each zone's weight, row error and disparity

    def turn(self, runs: Sequence[Attempt], held: float, learn: bool = False) -> float:
        """The turn since the start: `held`, unless these runs show another."""
        basis = np.array([run.samples.basis for run in runs])
        shifts, weights, disparities = np.array([run.samples[1:4] for run in runs]).swapaxes(0, 1)
        applied = np.array([run.correction.terms for run in runs])
        errors, weights = shifts + (basis @ applied[..., None])[..., 0], robust(weights, shifts)
        basis, motion = basis[..., :_MOTIONS], np.zeros(_MOTIONS)
        if self._sums is not None:
            motion, doubt = self._motion(self._sums, basis, errors, weights, disparities)
            doubt += _GAIN_ERROR * rms((np.array([run.terms for run in runs]) - applied).mean(0))
            turn = float(motion[SADDLE])
            # Starting a correction takes more evidence than refining one.
            to_start = np.hypot(_SIGNIFICANT * doubt, 1.5 * self.smallest)
            if abs(turn - held) > (max(doubt, self.smallest / 6) if held else to_start):
                held = turn if abs(turn) > self.smallest else 0.0
        if learn:
            values = np.array([np.ones_like(errors), errors - basis.dot(motion), disparities])
            sums, old = (weights * values).sum(axis=1), self._sums
            self._sums = sums if old is None else old + sums * (old[0] < _LEARNT)
        return held

    def _motion(
        self,
        sums: np.ndarray,
        basis: np.ndarray,
        errors: np.ndarray,
        weights: np.ndarray,
        disparities: np.ndarray,
    ) -> Tuple[np.ndarray, float]:
        """The change of the first terms since the reference, and the saddle's standard error."""
        known = sums[0] + 1e-9
        nearer = disparities - sums[2] / known
        nearer -= nearer.clip(-self._slack, self._slack)
        design = np.dstack([basis, basis * nearer[..., None]]).reshape(errors.size, -1)
        changes = (errors - sums[1] / known).ravel()
        # The runs see much the same scene, so together they count as one.
        weights = (weights * known / (weights + known) / len(errors)).ravel()
        covariance = np.linalg.inv((design.T * weights).dot(design) + self._prior)
        motion = covariance.dot((weights * changes).dot(design))
        # Scaled by the zones' own scatter, which is far less in a still scene than in a moving one.
        spare = np.count_nonzero(weights > 1e-6) / len(errors) - len(motion)
        squares = weights.dot(np.square(changes - design.dot(motion)))
        scatter = (squares + 1) / (max(spare, 0) + 1)
        return motion[:_MOTIONS], float(np.sqrt(covariance[SADDLE, SADDLE] * scatter))
