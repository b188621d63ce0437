"""All that a matcher carries from one frame to the next, apart from its engine's buffers."""

import math
import os
import threading
from collections import deque
from typing import ContextManager, Deque, Dict, NamedTuple, Optional, Tuple

from .geometry.inquiry import Inquiry, Trial, Verdict
from .geometry.misalignment import ALIGNED
from .geometry.views import View, Views

# In `Fit.surprise`: how much better the other view must fit, and how much worse one must get
# before they are compared again.
_CLEARLY_BETTER, _CLEARLY_WORSE = 0.4, 1.5
_BURST = 8  # fruitless investigations in a row
_REST = 30  # frames that earn one more
_ALIKE = 0.1  # in quality, and in the shares of probes that are telling and locked


class History:
    def __init__(self) -> None:
        self._locks: Dict[int, threading.Lock] = {}
        self._rig: Optional[_Rig] = None

    def turn(self) -> ContextManager[bool]:
        """Held for a frame. Each process has its own: `fork` may copy one that is held."""
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def check(self, inquiry: Inquiry, views: Views) -> Tuple[Trial, Verdict]:
        """Match the pair, starting from what held for the last one with this calibration."""
        if not self._rig or self._rig.views != views:
            self._rig = _Rig(views)
        return self._rig.check(inquiry)


class _Rig:
    """What is believed of one camera: whether its images are raw, and how far out of line."""

    def __init__(self, views: Views) -> None:
        self.views = views
        self._view, self._correction = views.presumed, ALIGNED
        # Images that are called rectified are doubted only when they fail.
        self._misfit_to_doubt = -math.inf if views.presumed.is_raw else math.inf
        self._dead_ends = _DeadEnds()

    def check(self, inquiry: Inquiry) -> Tuple[Trial, Verdict]:
        self._dead_ends.rest()
        trial = inquiry.follow(self._view, self._correction)
        verdict = inquiry.verdict(trial)
        if not verdict or self._doubts_view(trial, verdict):
            recalled = self._dead_ends.recall(trial)
            if recalled:
                verdict = verdict or recalled
            else:
                trial, verdict = self._investigate(inquiry, trial, verdict)
        self._view, self._correction = trial.view, trial.correction
        return inquiry.finish(trial), verdict

    def _investigate(
        self, inquiry: Inquiry, trial: Trial, verdict: Optional[Verdict]
    ) -> Tuple[Trial, Verdict]:
        if not verdict:
            trial, verdict = inquiry.investigate(trial)
        other = self._other_view(trial.view)
        if other and self._doubts_view(trial, verdict):
            rival, its_verdict = inquiry.settle(other, ALIGNED)
            misfit, its_misfit = _misfit(trial, verdict), _misfit(rival, its_verdict)
            if its_misfit + _CLEARLY_BETTER < misfit:
                trial, verdict, misfit = rival, its_verdict, its_misfit
            if math.isfinite(misfit):
                self._misfit_to_doubt = misfit + _CLEARLY_WORSE
        if verdict.problem or not trial.found:
            self._dead_ends.add(trial, verdict)
        return trial, verdict

    def _other_view(self, view: View) -> Optional[View]:
        return self.views.other if view == self.views.presumed else self.views.presumed

    def _doubts_view(self, trial: Trial, verdict: Verdict) -> bool:
        return bool(self.views.other) and _misfit(trial, verdict) >= self._misfit_to_doubt


def _misfit(trial: Trial, verdict: Verdict) -> float:
    found = trial.found
    return found.surprise(trial.view.shape) if found and not verdict.problem else math.inf


class _DeadEnd(NamedTuple):
    evidence: Tuple[float, ...]
    verdict: Verdict


class _DeadEnds:
    """Investigations that left a frame refused or unmeasured. A run of such frames shares them."""

    def __init__(self) -> None:
        self._recent: Deque[_DeadEnd] = deque(maxlen=_BURST)
        self._credit = _BURST * _REST

    def rest(self) -> None:
        self._credit = min(self._credit + 1, _BURST * _REST)

    def add(self, trial: Trial, verdict: Verdict) -> None:
        self._credit = max(self._credit - _REST, 0)
        self._recent.appendleft(_DeadEnd(_evidence(trial), verdict))

    def recall(self, trial: Trial) -> Optional[Verdict]:
        """None if an investigation is affordable, or this frame is unlike the others."""
        if self._credit >= _REST:
            return None
        evidence = _evidence(trial)
        for earlier in self._recent:
            if all(abs(a - b) < _ALIKE for a, b in zip(evidence, earlier.evidence)):
                return earlier.verdict
        return None


def _evidence(trial: Trial) -> Tuple[float, ...]:
    count = max(len(trial.matched.probes), 1)
    shares = trial.locks.telling / count, trial.locks.locked / count
    return (trial.matched.quality, *shares, float(trial.is_poor), *trial.correction)
