"""All that a matcher carries from one frame to the next, apart from its engine's buffers.

This joins three parts that do not call each other: the choice between raw and rectified, a tracker
for each of those views, and the diagnosis.
"""

import math
import os
import threading
from typing import ContextManager, Dict, NamedTuple, Optional

from .geometry.tracker import Run, State, Track, Tracker
from .geometry.view_choice import ViewChoice, misfit
from .geometry.views import View, Views
from .geometry.wide_search import wide_search
from .refusal import Pair, Status, diagnose
from .settings import Settings


class Outcome(NamedTuple):
    track: Track
    view: View
    status: Status


class Alignment:
    def __init__(self) -> None:
        self._locks: Dict[int, threading.Lock] = {}
        self._choice: Optional[ViewChoice] = None
        self._trackers: Dict[View, Tracker] = {}

    def turn(self) -> ContextManager[bool]:
        """Held for a frame. Each process has its own: `fork` may copy one that is held."""
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def match(self, run: Run, pair: Pair, views: Views, settings: Settings) -> Outcome:
        """Match the pair, starting from what held for the last one with this calibration."""
        if not self._choice or self._choice.views != views:
            self._choice = ViewChoice(views)
            self._trackers = {view: Tracker(view) for view in views if view}
        choice = self._choice

        def match_as(view: View, settings: Settings, may_search: bool = True) -> Outcome:
            tracker = self._trackers[view]
            may_search |= tracker.state is State.STARTING
            search = (lambda: wide_search(view, *pair(), settings)) if may_search else None
            follow = tracker.bypass if settings.alignment == "off" else tracker.track
            track = follow(run, search, settings)
            return Outcome(track, view, diagnose(track, view, pair, settings))

        if choice.is_decided:
            return match_as(choice.leader, settings)
        # The vote needs the rows, whatever is done about them afterwards.
        is_off = settings.alignment == "off"
        voting = settings._replace(alignment="warn") if is_off else settings
        outcome = match_as(choice.leader, voting)
        fails = math.isinf(_misfit(outcome))
        # Images that are called rectified are doubted only when they fail.
        if fails or views.presumed.is_raw or outcome.view.is_raw:
            rival = match_as(choice.rival, voting, may_search=fails)
            outcome = outcome if choice.vote(_misfit(outcome), _misfit(rival)) else rival
        else:
            choice.vote(_misfit(outcome), math.inf)
        return match_as(outcome.view, settings) if is_off else outcome


def _misfit(outcome: Outcome) -> float:
    """Infinite if the frame fails, even where `alignment: warn` lets it pass."""
    attempt, model, _ = outcome.track
    fails = outcome.status.problem or model.excess.any() or not attempt.samples.confirm
    return math.inf if fails else misfit(attempt.terms)
