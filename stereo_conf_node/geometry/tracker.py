"""Follows one camera's misalignment from frame to frame, and matches each frame with it undone.

Beside the current model the tracker keeps the last good one, so a bad frame leaves no trace.
"""

import enum
from typing import Any, Callable, Iterator, List, NamedTuple, Optional, Tuple

import numpy as np

from ..backends.engine import Warp
from ..settings import Settings
from .misalignment import SADDLE, TERMS, Misalignment, limits, rms, sizes
from .row_fit import Attempt, Correction, Matched, attempt_of, fit, refitted
from .turn import TurnDetector
from .views import View, warp_for
from .wide_search import Findings

# RMS pixels of row error. Less than the first is not worth resampling; the second is over what
# vibration gives, and still harms matching little.
_TOLERANCE, _JUMP = 0.2, 0.4
_EXACT = _TOLERANCE / 4  # for a frame that has had to run again anyway
_FIRST_RERUNS = 3  # probes read a shift short, and a single pair must still come out right
_BATCH = 4  # frames that establish a model, and between its updates
_MEMORY = 0.5  # the weight that a model's past keeps at each update
_HYSTERESIS = 0.15  # of a limit
_SLUMP = 0.75  # of the last share of locks: a pattern lets probes lock on wrong rows, but fewer
_CLEARLY_BETTER = 0.1  # in `Attempt.support`
_BURST, _COOLDOWN = 6, 16  # wide searches in a row, and the frames that earn one more
_FORGOTTEN: Any = None  # in place of a past run's outputs, which are the caller's to free

Run = Callable[[Optional[Warp]], Matched]
Search = Optional[Callable[[], Findings]]  # None forbids one


class State(enum.Enum):
    STARTING = "no frame has been seen, so the next may run four times; later ones run twice"
    TENTATIVE = "the model is new, so a frame that it does not fit closely runs again"
    TRACKING = "the model is established, and only a jump makes a frame run again"
    LOST = "the last frame confirmed no model, so the model is held"


class Model:
    """A misalignment that frames have agreed on: an information filter that forgets."""

    def __init__(self, correction: Correction, terms: np.ndarray, excess: np.ndarray) -> None:
        self.correction, self.terms = correction, terms
        self.excess = excess  # which terms are past their limits
        self.frames, self.share = 0, 0.0  # the share of the probes that locked in the last one
        self.normal, self.pull = np.zeros((TERMS, TERMS)), np.zeros(TERMS)

    @property
    def is_established(self) -> bool:
        return self.frames >= _BATCH


class Track(NamedTuple):
    """What the tracker makes of a frame."""

    attempt: Attempt
    model: Model  # the one that the frame confirms, or else the one that is held
    findings: Findings  # of the last wide search, which a run of troubled frames shares


class Tracker:
    def __init__(self, view: View) -> None:
        self.view, self.state = view, State.STARTING
        uncorrected = Correction(np.zeros(TERMS), 0.0, warp_for(view, Misalignment()))
        # Until a model has been established within the limits, the calibration stands for one.
        self._calibration = Model(uncorrected, uncorrected.terms, np.zeros(TERMS, bool))
        self._model = self._good = self._calibration
        self._batch: List[Attempt] = []
        self._turns = TurnDetector(view.shape)
        self._findings, self._credit = Findings(), _BURST * _COOLDOWN

    def track(self, run: Run, search: Search, settings: Settings) -> Track:
        # Pairs that come with no camera may be unrelated, so each gets a first frame's care.
        state, shape = self.state if self.view.camera else State.STARTING, self.view.shape
        spare_runs = _FIRST_RERUNS if state is State.STARTING else 1
        tolerance = _JUMP if state is State.TRACKING else _TOLERANCE
        best = attempt_of(self._model.correction, run, shape)
        is_sound = best.samples.confirm and best.samples.share > _SLUMP * self._model.share
        searched = self._search(search, not is_sound or _is_poor(best, settings))
        for correction, margin in () if is_sound else self._candidates(searched):
            other, spare_runs = attempt_of(correction, run, shape), spare_runs - 1
            if other.support > best.support + margin:
                best, tolerance = other, _EXACT
            if best is other or not spare_runs:
                break
        # An unconfirmed frame shares the search's cooldown, or each one would run twice.
        for _ in range(spare_runs if best.samples.confirm or searched else 0):
            refined = self._refined(best, tolerance)
            other = attempt_of(refined, run, shape) if refined is not best.correction else best
            if other is best or other.support < best.support - _CLEARLY_BETTER:
                break
            best, tolerance = other, _EXACT
        return Track(best, self._adopt(best, settings), self._findings)

    def bypass(self, run: Run, search: Search, settings: Settings) -> Track:
        """Match with no correction. Only a poor frame is searched, for the sake of its reason."""
        attempt = attempt_of(self._calibration.correction, run, self.view.shape)
        self._search(search, _is_poor(attempt, settings))
        return Track(attempt, self._calibration, self._findings)

    def _search(self, search: Search, is_needed: bool) -> bool:
        self._credit = min(self._credit + 1, _BURST * _COOLDOWN)
        if is_needed and search and self._credit >= _COOLDOWN:
            self._findings, self._credit = search(), self._credit - _COOLDOWN
            return True
        if not is_needed:
            self._findings = Findings()
        return False

    def _candidates(self, searched: bool) -> Iterator[Tuple[Correction, float]]:
        """What to try when the model fails, each with the margin of support that it must win by."""
        failed, good, found = self._model.correction, self._good, searched and self._findings.fit
        if found and min(rms(found.terms - known.terms) for known in (failed, good)) > _JUMP:
            # The search is rough, and a false roll or zoom would bias the depth.
            doubt = np.r_[np.minimum(2 * found.errors[:SADDLE], _JUMP), 2 * found.errors[SADDLE:]]
            terms = np.where(np.abs(found.terms - good.terms) > doubt, found.terms, good.terms)
            yield self._correction(terms, good.correction.turn), _CLEARLY_BETTER
        # Where the probes cannot tell, an established model stays, and a new one is dropped.
        stays = self._model.is_established and self.view.camera
        if failed is not good.correction and (searched or not stays):
            yield good.correction, _CLEARLY_BETTER if stays else -_CLEARLY_BETTER

    def _refined(self, attempt: Attempt, tolerance: float) -> Correction:
        """The attempt's own correction, unless its probes show one that is worth another run."""
        applied, good, least = attempt.correction, self._good, self._turns.smallest
        if not attempt.samples.are_enough:
            return applied
        turn, standing = applied.turn, good.terms[SADDLE] - good.correction.turn
        if abs(attempt.terms[SADDLE] - turn - standing) > 2 * least:
            turn = self._turns.turn([attempt], turn)
        # What is left of another pair's correction would only blur this one.
        is_needless = tolerance < _JUMP and rms(attempt.terms) < _TOLERANCE / 2 < rms(applied.terms)
        fits = attempt.samples.confirm and attempt.residual < tolerance and not is_needless
        if fits and abs(turn - applied.turn) < least:
            return applied
        return self._correction(refitted(attempt, self.view.shape).terms, turn)

    def _adopt(self, attempt: Attempt, settings: Settings) -> Model:
        """Give the frame to the model that explains it, or to a new one."""
        self.state = State.LOST
        if not attempt.samples.confirm:
            if attempt.correction is self._good.correction:
                self._model, self._batch = self._good, []
            return self._model
        known = (model for model in (self._model, self._good) if self._explains(model, attempt))
        model = next(known, None) or self._new_model(attempt)
        if _is_poor(attempt, settings):
            return model
        if model is not self._model:
            self._model, self._batch = model, []
        if not model.is_established or not self.view.camera:
            model.correction, model.terms = attempt.correction, attempt.terms
            self._follow(model, attempt, attempt.correction.turn)
        model.frames, model.share = model.frames + 1, attempt.samples.share
        self._batch.append(attempt._replace(matched=_FORGOTTEN))
        if len(self._batch) == _BATCH:
            self._update(model, settings)
        self.state = State.TRACKING if model.is_established else State.TENTATIVE
        return model

    def _explains(self, model: Model, attempt: Attempt) -> bool:
        if not model.frames:
            return False
        is_own = attempt.correction is model.correction
        distance = attempt.residual if is_own else attempt.samples.rms(attempt.terms - model.terms)
        # Until there is a reference to judge it by, any change of the saddle may be a turn.
        turned = attempt.correction.turn - model.correction.turn
        bent = turned if model.is_established else attempt.terms[SADDLE] - model.terms[SADDLE]
        return distance < _JUMP and abs(bent) < 2 * self._turns.smallest

    def _new_model(self, attempt: Attempt) -> Model:
        errors = fit(attempt.normal, attempt.pull, self.view.shape).errors
        # A raw lens's bend jumps with the scene, and that must not lift a refusal.
        held = self._model.excess & self._model.is_established
        excess = self._excess(attempt.terms, errors, held, share=1)
        return Model(attempt.correction, attempt.terms, excess)

    def _excess(
        self, terms: np.ndarray, errors: np.ndarray, held: np.ndarray, share: float
    ) -> np.ndarray:
        """Those clearly past that share of their limits, and those `held` until clearly within."""
        size, limit = sizes(terms), limits(self.view.shape)
        release = (1 - _HYSTERESIS) * limit
        if self._good is self._calibration:
            release[SADDLE:] = limit[SADDLE:] / 2  # raw images bend less in a distant scene
        return (size - errors > share * limit) | (held & (size + 2 * errors > release))

    def _update(self, model: Model, settings: Settings) -> None:
        batch, self._batch = self._batch, []
        model.normal, model.pull = _MEMORY * model.normal, _MEMORY * model.pull
        for attempt in batch:
            model.normal += attempt.normal
            model.pull += attempt.pull + attempt.normal.dot(attempt.correction.terms)
        model.terms, errors = fit(model.normal, model.pull, self.view.shape)
        model.excess = self._excess(model.terms, errors, model.excess, 1 + _HYSTERESIS)
        turn = model.correction.turn
        if self.view.camera:
            is_good = settings.alignment != "correct" or not model.excess.any()
            turn = self._turns.turn(batch, turn, learn=is_good)
            self._good = model if is_good else self._good
        self._follow(model, batch[-1], turn)

    def _follow(self, model: Model, last: Attempt, turn: float) -> None:
        """Build a new warp only once the model has moved enough to matter."""
        applied = model.correction
        if turn != applied.turn or last.samples.rms(model.terms - applied.terms) > _TOLERANCE / 2:
            model.correction = self._correction(model.terms, turn)

    def _correction(self, terms: np.ndarray, turn: float) -> Correction:
        if rms(terms) < _TOLERANCE and not turn:
            return self._calibration.correction
        misalignment = Misalignment.of(terms, turn, self.view.shape)
        return Correction(terms, turn, warp_for(self.view, misalignment))


def _is_poor(attempt: Attempt, settings: Settings) -> bool:
    return attempt.matched.quality < settings.min_quality
