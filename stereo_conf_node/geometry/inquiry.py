"""Matches one pair until its rows line up, and says whether the result can be used."""

import math
from typing import Callable, NamedTuple, Optional, Tuple

import numpy as np

from ..backends.engine import Outputs, Warp
from ..refusal import exposure_problem, scene_problem
from ..settings import Settings
from .misalignment import (
    ALIGNED,
    SUSPECT_BEND,
    Fit,
    Locks,
    Misalignment,
    careful_fit,
    count_locks,
    quick_fit,
)
from .survey import Survey, survey
from .views import LEFT, RIGHT, View, rectified, warp_for

# Of the telling probes, two thirds or more lock on aligned pairs, and a quarter at most by chance.
_CONFIRMING_SHARE = 0.45
_CHANCE_SHARE, _AMPLE_SHARE = 1 / 3, 0.6
_FEWEST_LOCKS, _FEWEST_LOCKS_SHARE = 5, 0.08  # the share is of all probes
_FEWEST_TO_CONTRADICT, _TEXTURED_SHARE = 40, 0.25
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
        return self.residual._replace(misalignment=self.correction.plus(self.residual.misalignment))

    def is_disproved(self, seen: Survey) -> bool:
        """There is texture enough to line up, it does not, and the survey has no better account."""
        locked, telling, share = self.locks
        enough = max(_TEXTURED_SHARE * len(self.matched.probes), _FEWEST_TO_CONTRADICT)
        if telling < enough or share >= _CHANCE_SHARE:
            return False
        # Few locks are no surprise where little was matched, as behind something too near.
        is_surprising = locked < min(self.matched.quality / 2, _CHANCE_SHARE) * telling
        return seen.is_scattered or (is_surprising and not seen.fit)


class Verdict(NamedTuple):
    problem: str = ""  # why the frame is refused
    row_error: float = math.nan
    warning: str = ""


class Inquiry:
    def __init__(
        self,
        run: Callable[[Optional[Warp]], Matched],
        pair: Callable[[], Tuple[np.ndarray, np.ndarray]],
        settings: Settings,
    ) -> None:
        self._run, self._pair, self._settings = run, pair, settings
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
        problem = exposure_problem(*self._pair())
        return (verdict or Verdict())._replace(problem=problem) if problem else None

    def investigate(self, trial: Trial) -> Tuple[Trial, Verdict]:
        """Search the pair for what the probes cannot reach, and try what that suggests."""
        view, (left, right) = trial.view, self._pair()
        seen = survey(rectified(view, LEFT, left), rectified(view, RIGHT, right), self._settings)
        if not trial.found:
            trial = self._best_correction(trial, seen)

        found = trial.found or _bent(trial) or seen.fit
        verdict = _verdict_on(found, view) if found else Verdict()
        if verdict.problem:
            return trial, verdict
        if trial.is_poor:
            problem = scene_problem(left, right, seen.disparity, self._settings)
        elif trial.is_disproved(seen):
            problem, verdict = _UNVERIFIED, Verdict()
        else:  # a refusal stands until a frame shows that it should not
            problem = "" if found else trial.correction.problem(view.shape)
        return trial, verdict._replace(problem=problem)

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
        view, trial = carried.view, carried
        suggestion = seen.fit.misalignment.pruned(view.shape) if seen.fit else ALIGNED
        if suggestion.distance(carried.correction, view.shape) >= _TOLERANCE:
            trial = self.follow(view, suggestion)
        # With nothing to go by, only a known camera keeps its correction.
        if not trial.found and not seen.fit and view.camera:
            trial = carried
        if trial.found or trial.locks.locked < _FEWEST_LOCKS:
            return trial

        # Patterns and noise can defeat the survey, while a few probes still see the way.
        hint = careful_fit(trial.matched.probes, view.shape).misalignment.pruned(view.shape)
        if hint == ALIGNED:
            return trial
        hinted = self.follow(view, trial.correction.plus(hint).pruned(view.shape))
        return hinted if hinted.found else trial

    def _try(self, view: View, correction: Misalignment) -> Trial:
        matched = self._run(warp_for(view, correction))
        locks = count_locks(matched.probes)
        fewest = max(_FEWEST_LOCKS, _FEWEST_LOCKS_SHARE * len(matched.probes))
        is_near = locks.locked >= fewest and locks.share >= _CONFIRMING_SHARE
        residual = quick_fit(matched.probes, view.shape) if is_near else None
        is_poor = matched.quality < self._settings.min_quality
        self._latest = Trial(view, correction, matched, is_poor, locks, residual)
        return self._latest


def _bent(trial: Trial) -> Optional[Fit]:
    """A bend may let only the middle lock, and show there better than to the survey."""
    fit = careful_fit(trial.matched.probes, trial.view.shape)
    is_clear = trial.locks.locked >= _FEWEST_TO_CONTRADICT and fit.is_bent
    return trial._replace(residual=fit).found if is_clear else None


def _may_have_moved(trial: Trial, residual: Fit, tolerance: float) -> bool:
    shape = trial.view.shape
    # Where many probes fail, those that lock show less of a bend than there is.
    usual_bend = SUSPECT_BEND if trial.locks.share > _AMPLE_SHARE else SUSPECT_BEND / 2
    if residual.misalignment.size(shape) >= tolerance or abs(residual.bend) > usual_bend:
        return True
    # What is left of another pair's correction would only blur this one.
    found = trial.correction.plus(residual.misalignment)
    return trial.correction != ALIGNED and found.size(shape) < _FINE_TOLERANCE


def _verdict_on(found: Fit, view: View) -> Verdict:
    shape = view.shape
    warning = found.warning(shape)  # every problem is also one
    problem = warning and found.problem(shape)
    return Verdict(problem, found.misalignment.size(shape), "" if problem else warning)
