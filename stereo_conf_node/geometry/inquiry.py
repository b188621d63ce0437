"""Matches one pair until its rows line up, and says whether the result can be used."""

import math
from typing import Callable, NamedTuple, Optional, Tuple

import numpy as np

from ..backends.engine import Outputs, Warp
from ..refusal import exposure_problem, scene_problem
from ..settings import Settings
from .misalignment import (
    ALIGNED,
    MAX_BEND,
    Fit,
    Locks,
    Misalignment,
    bend_problem,
    careful_fit,
    count_locks,
    quick_fit,
)
from .survey import Survey, survey
from .views import LEFT, RIGHT, View, rectified, warp_for

# Of the telling probes, two thirds or more lock on aligned pairs, and a quarter at most by chance.
_CONFIRMING_SHARE = 0.45
_CHANCE_SHARE = 0.3
_FEWEST_LOCKS, _FEWEST_LOCKS_SHARE = 5, 0.08  # the share is of all probes
_TEXTURED_SHARE = 0.25
# RMS pixels. Less is not worth matching again; but once a frame does, it may as well be exact.
_TOLERANCE, _FINE_TOLERANCE = 0.2, 0.08
_MOST_STEPS = 3
_UNVERIFIED = (
    "the rows do not line up (the left image's texture is not on the same rows of the right): "
    "use rectified images that were taken at the same time, or recalibrate"
)


class Matched(NamedTuple):
    """One run of the stages."""

    emitted: Outputs
    quality: float
    probes: np.ndarray


class Trial(NamedTuple):
    """A run with one view and one correction, and what its probes say."""

    view: View
    correction: Misalignment
    matched: Matched
    is_poor: bool  # below min_quality
    locks: Locks
    residual: Optional[Fit]  # None unless enough probes lock to show that the rows are near

    @property
    def found(self) -> Optional[Fit]:
        """The misalignment before correction."""
        if not self.residual:
            return None
        return Fit(self.correction.plus(self.residual.misalignment), self.residual.bend)

    @property
    def is_contradicted(self) -> bool:
        """There is texture enough to line up, and it does not."""
        enough = max(_TEXTURED_SHARE * len(self.matched.probes), 2 * _FEWEST_LOCKS)
        return self.locks.telling >= enough and self.locks.share < _CHANCE_SHARE


class Verdict(NamedTuple):
    problem: str = ""  # why the frame is refused
    row_error: float = math.nan
    warning: str = ""


class Inquiry:
    def __init__(
        self,
        run: Callable[[Optional[Warp]], Matched],
        left: np.ndarray,
        right: np.ndarray,
        settings: Settings,
    ) -> None:
        self._run, self._left, self._right, self._settings = run, left, right, settings
        self._latest: Optional[Trial] = None

    def follow(self, view: View, correction: Misalignment) -> Trial:
        """Match, and match again for as long as the probes ask for another correction."""
        trial, tolerance, shape = self._try(view, correction), _TOLERANCE, view.shape
        for _ in range(_MOST_STEPS):
            if not trial.residual or not _may_have_moved(trial, trial.residual, tolerance):
                break
            residual = careful_fit(trial.matched.probes, shape)
            trial = trial._replace(residual=residual)
            target = trial.correction.plus(residual.misalignment).pruned(shape)
            is_needless = target == ALIGNED != trial.correction
            if target.distance(trial.correction, shape) < tolerance and not is_needless:
                break
            trial, tolerance = self._try(view, target), _FINE_TOLERANCE
        return trial

    def verdict(self, trial: Trial) -> Optional[Verdict]:
        """What can be said without a survey, if anything."""
        verdict = _verdict_on(trial.found, trial.view) if trial.found else None
        if not trial.is_poor or (verdict and verdict.problem):
            return verdict
        problem = exposure_problem(self._left, self._right)
        return (verdict or Verdict())._replace(problem=problem) if problem else None

    def investigate(self, trial: Trial) -> Tuple[Trial, Verdict]:
        """Search the pair for what the probes cannot reach, and try what that suggests."""
        view, left, right = trial.view, self._left, self._right
        seen = survey(rectified(view, LEFT, left), rectified(view, RIGHT, right), self._settings)
        if not trial.found:
            trial = self._best_correction(trial, seen)

        found = trial.found or seen.fit
        verdict = (
            _verdict_on(found, view) if found else Verdict(trial.correction.problem(view.shape))
        )
        if trial.is_poor and not (found and verdict.problem):
            problem = scene_problem(left, right, seen.disparity, self._settings)
            return trial, verdict._replace(problem=problem)
        if not found and trial.is_contradicted:
            return trial, Verdict(_UNVERIFIED)
        return trial, verdict

    def settle(self, view: View, correction: Misalignment) -> Tuple[Trial, Verdict]:
        trial = self.follow(view, correction)
        verdict = self.verdict(trial)
        return (trial, verdict) if verdict else self.investigate(trial)

    def finish(self, trial: Trial) -> Trial:
        """Leave the engine holding this trial's values, for whoever traces its stages."""
        if self._latest and self._latest.matched is not trial.matched:
            self._try(trial.view, trial.correction)
        return trial

    def _best_correction(self, carried: Trial, seen: Survey) -> Trial:
        view = carried.view
        if not seen.fit and carried.locks.locked >= _FEWEST_LOCKS:
            # Patterns and noise can defeat the survey, while a few probes still see the way.
            hint = careful_fit(carried.matched.probes, view.shape).misalignment.pruned(view.shape)
            if hint != ALIGNED:
                trial = self.follow(view, carried.correction.plus(hint))
                if trial.found:
                    return trial
        suggestion = seen.fit.misalignment.pruned(view.shape) if seen.fit else ALIGNED
        if suggestion.distance(carried.correction, view.shape) < _TOLERANCE:
            return carried
        trial = self.follow(view, suggestion)
        # With nothing to go by, only a known camera keeps its correction.
        return trial if trial.found or seen.fit or not view.camera else carried

    def _try(self, view: View, correction: Misalignment) -> Trial:
        matched = self._run(warp_for(view, correction))
        locks = count_locks(matched.probes)
        fewest = max(_FEWEST_LOCKS, _FEWEST_LOCKS_SHARE * len(matched.probes))
        is_near = locks.locked >= fewest and locks.share >= _CONFIRMING_SHARE
        residual = quick_fit(matched.probes, view.shape) if is_near else None
        is_poor = matched.quality < self._settings.min_quality
        self._latest = Trial(view, correction, matched, is_poor, locks, residual)
        return self._latest


def _may_have_moved(trial: Trial, residual: Fit, tolerance: float) -> bool:
    shape = trial.view.shape
    if residual.misalignment.size(shape) >= tolerance or abs(residual.bend) > MAX_BEND:
        return True
    # What is left of another pair's correction would only blur this one.
    found = trial.correction.plus(residual.misalignment)
    return trial.correction != ALIGNED and found.size(shape) < _FINE_TOLERANCE


def _verdict_on(found: Fit, view: View) -> Verdict:
    misalignment, shape = found.misalignment, view.shape
    warning = misalignment.warning(shape)
    problem = bend_problem(found.bend) or (warning and misalignment.problem(shape))
    return Verdict(problem, misalignment.size(shape), "" if problem else warning)
