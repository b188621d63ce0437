"""Decides once whether a calibration's images are raw or rectified, by a vote of several frames."""

import math

import numpy as np

from .misalignment import SADDLE
from .views import View, Views

_LEAD = 3  # votes that decide
_USUAL = np.array([0.5, 0.25, 0.25, 0.15])  # the first four terms, in a well calibrated camera
_CLEARLY_BETTER = 0.4  # in `misfit`


def misfit(terms: np.ndarray) -> float:
    """How unlike a calibrated camera this is: a negative log-likelihood with heavy tails."""
    return float(np.log1p(np.square(terms[: SADDLE + 1] / _USUAL)).sum())


class ViewChoice:
    def __init__(self, views: Views) -> None:
        self.views = views
        self._both = views.presumed, views.other or views.presumed
        self._lead = 0 if views.other else _LEAD  # of the presumed view

    @property
    def is_decided(self) -> bool:
        return abs(self._lead) >= _LEAD

    @property
    def leader(self) -> View:
        return self._both[self._lead < 0]

    @property
    def rival(self) -> View:
        return self._both[self._lead >= 0]

    def vote(self, leader: float, rival: float) -> bool:
        """Whether this frame favours the leader. A misfit is infinite where the frame fails."""
        sign = 1 if self._lead >= 0 else -1
        holds = leader <= rival + sign * _CLEARLY_BETTER  # the presumed view wins a near tie
        if math.isfinite(min(leader, rival)):
            self._lead += sign if holds else -sign
        return holds
