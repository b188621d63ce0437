"""Least squares on the row errors that patches measure."""

import functools
from typing import Any, Callable, NamedTuple, Optional, Tuple

import cv2
import numpy as np

from ..backends import constants as c
from ..backends.engine import Outputs, Probe, Warp
from .misalignment import DEGREES, SADDLE, ZOOM, Shape, limits, polynomials

# Of the textured probes, two thirds or more lock on aligned pairs, and a quarter at most by chance.
_CONFIRMING_SHARE = 0.45
_FEWEST_LOCKS = 5, 0.08  # a count, and a share of all probes
# Pixels, at full weight. It is over the probes' scatter, as those on one object share an error.
PROBE_ERROR = 0.2
_OUTLIER = 0.4  # pixels of residual at which a probe's weight halves
_LENIENCY = 4  # times as many, before a fit has shown where the probes should lie
_MIDDLE = 0.2  # of the saddle's value in a corner
_COLUMN = Probe(*range(len(Probe._fields)))


class Samples(NamedTuple):
    """A table of `Probe`s, ready for fitting."""

    basis: np.ndarray  # (probe, term)
    shifts: np.ndarray  # pixels
    weights: np.ndarray  # inverse variances; 0 where a probe has not locked
    disparities: np.ndarray
    locked: int
    textured: int
    share: float  # locked of textured, or that towards the edges if less: a roll spares the middle
    aspect: float  # the image's width over its height

    @property
    def are_enough(self) -> bool:
        return self.locked >= max(_FEWEST_LOCKS[0], _FEWEST_LOCKS[1] * len(self.shifts))

    @property
    def confirm(self) -> bool:
        """Whether the rows were near enough for the probes to measure them."""
        return self.are_enough and self.share >= _CONFIRMING_SHARE

    def rms(self, terms: np.ndarray) -> float:
        """How far those terms move the probes, which leaves out what is only extrapolated."""
        down = self.basis.dot(terms)
        across = terms.item(ZOOM) * self.aspect  # a zoom moves columns further than rows
        return (self.weights.dot(down * down) / self.weights.sum() + across**2 / 3) ** 0.5


class Matched(NamedTuple):
    """One run of the stages."""

    emitted: Outputs
    quality: float
    probes: np.ndarray


class Correction(NamedTuple):
    terms: np.ndarray
    turn: float
    warp: Optional[Warp]


class Attempt(NamedTuple):
    """A run with one correction, and what its probes say."""

    correction: Correction
    matched: Matched
    samples: Samples
    normal: np.ndarray  # with `pull`, the normal equations of the error that was left
    pull: np.ndarray
    terms: np.ndarray  # the misalignment before correction
    residual: float  # RMS pixels

    @property
    def support(self) -> float:
        """For comparing runs of one frame. Being confirmed outweighs the rest."""
        locked_share = self.samples.locked / max(len(self.samples.shifts), 1)
        return 2 * self.samples.confirm + locked_share + self.matched.quality


class Fit(NamedTuple):
    terms: np.ndarray
    errors: np.ndarray  # standard errors


def attempt_of(correction: Correction, run: Callable[..., Matched], shape: Shape) -> Attempt:
    """One robust step from the correction, which is all that a steady frame needs."""
    matched = run(correction.warp)
    samples = samples_of(matched.probes, shape)
    normal, pull = normal_equations(samples, samples.shifts / _LENIENCY)
    step = solve(normal, pull, shape)
    residual = samples.rms(step) if samples.locked else 0.0
    return Attempt(correction, matched, samples, normal, pull, correction.terms + step, residual)


def samples_of(probes: np.ndarray, shape: Shape) -> Samples:
    across, down, units = _tables(shape)
    basis = across.take(probes[:, _COLUMN.x], 0, mode="wrap")
    basis *= down.take(probes[:, _COLUMN.y], 0, mode="wrap")
    table: Any = Probe(*(probes * units).T)
    spread = np.square(basis[:, :SADDLE])  # 1, x x and y y
    locked, textured = table.locked.dot(spread).tolist(), table.telling.dot(spread).tolist()
    share = min(some / total if total else 0.0 for some, total in zip(locked, textured))
    counts = int(locked[0]), int(textured[0])
    return Samples(
        basis, table.shift, table.weight, table.disparity, *counts, share, shape[1] / shape[0]
    )


def normal_equations(samples: Samples, residuals: np.ndarray) -> Tuple[np.ndarray, np.ndarray]:
    """For the terms of the shifts, with Cauchy's weights for those residuals."""
    weighted = samples.basis.T * robust(samples.weights, residuals)
    return weighted.dot(samples.basis), weighted.dot(samples.shifts)


def robust(weights: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    return weights / (1 + np.square(residuals / _OUTLIER))


def solve(normal: np.ndarray, pull: np.ndarray, shape: Shape) -> np.ndarray:
    """Terms that the patches do not show stay near 0."""
    return cv2.solve(normal + _prior(shape), pull[:, None], flags=cv2.DECOMP_CHOLESKY)[1][:, 0]


def fit(normal: np.ndarray, pull: np.ndarray, shape: Shape) -> Fit:
    covariance = np.linalg.inv(normal + _prior(shape))
    return Fit(covariance.dot(pull), np.sqrt(covariance.diagonal()))


def robust_fit(samples: Samples, shape: Shape, residuals: np.ndarray, scale: float) -> Fit:
    """Reweighted from those residuals on. What counts as an outlier starts `scale` times larger."""
    for leniency in np.linspace(scale**0.5, 1, 5) ** 2:
        equations = normal_equations(samples, residuals / leniency)
        residuals = samples.shifts - samples.basis.dot(solve(*equations, shape))
    return fit(*equations, shape)


def refitted(attempt: Attempt, shape: Shape) -> Fit:
    """The misalignment, where the run's correction may have been far from it."""
    # Start from the middle: where the corners are too far out to lock, their strays would win.
    outwards = _LENIENCY * np.square(attempt.samples.basis[:, SADDLE] / _MIDDLE)
    step = robust_fit(attempt.samples, shape, outwards, _LENIENCY)
    return Fit(attempt.correction.terms + step.terms, step.errors)


@functools.lru_cache(maxsize=4)
def _tables(shape: Shape) -> Tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The polynomials for each x and each y, with the negative ones last; and a probe's units."""
    across, down = (
        polynomials(np.r_[0:size, -size:0], size, axis) for axis, size in enumerate(shape[::-1])
    )
    units = np.ones(len(Probe._fields))
    units[[_COLUMN.shift, _COLUMN.weight]] = 1 / c.SHIFT_STEPS, PROBE_ERROR**-2 / c.PROBE_WEIGHT
    return across, down, units


@functools.lru_cache(maxsize=4)
def _prior(shape: Shape) -> np.ndarray:
    """The higher a term's degree, the smaller a share of its limit it is likely to be."""
    spreads = limits(shape) * np.array([8, 1, 0.3, 0.15, 0.15])[DEGREES.sum(axis=0)]
    spreads[SADDLE] *= 4  # the shape of both a turn and two like lenses
    return np.diag(spreads**-2.0)
