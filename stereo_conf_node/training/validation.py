"""Whole frames of each hazard that training never sees, and how safely a matcher takes them."""

from typing import Any, Callable, Dict, Iterable, Iterator, NamedTuple

import cv2
import numpy as np

from ..simulation import Sensor
from .corpus import LAYERED, random_for
from .hazard_scenes import HAZARDS, simulated

_WIDEST_GAP = 101  # pixels between a railing's bars


class HazardView(NamedTuple):
    name: str
    left: np.ndarray
    right: np.ndarray
    truth: np.ndarray
    subject: np.ndarray


class Score(NamedTuple):
    """Shares of pixels that are trusted. Wrong is off by over 3 px and 5%."""

    found: float  # right, of the subject that lies within both images
    wrong: float  # of the subject
    ghosts: float  # at neither the true depth nor the bars', of a railing and its gaps; or `wrong`


def hazard_views(seed: int) -> Iterator[HazardView]:
    sensor = Sensor()
    for kind in (*HAZARDS, "glass", "glossy"):
        for light, lit in (("lit", True), ("unlit", False)):
            name = f"{kind}_{light}"
            random = random_for("validation", name, seed)
            if kind in HAZARDS:
                (pair, truth), subject = simulated(random, kind, lit)
            else:
                pair, truth = LAYERED[kind](random, (), (sensor.height, sensor.width), lit)
                subject = np.isfinite(truth)
            left = sensor.read_out(pair[0].clip(0), random)
            right = sensor.read_out(sensor.right_gain * pair[1].clip(0), random)
            yield HazardView(name, left, right, truth, subject)


def score_hazards(
    match: Callable[[np.ndarray, np.ndarray], Any], views: Iterable[HazardView]
) -> Dict[str, Score]:
    """`match` takes the left and right images, and its result has `disparity` and `trusted`."""
    return {view.name: _score(view, match(view.left, view.right)) for view in views}


def _score(view: HazardView, result: Any) -> Score:
    def differs_from(truth: np.ndarray) -> np.ndarray:
        return np.abs(result.disparity - truth) > np.maximum(3, 0.05 * truth)

    wrong = result.trusted & differs_from(view.truth)
    in_both = view.subject & (np.arange(view.truth.shape[1]) > view.truth)
    ghosts = _share(wrong, view.subject)
    if "railings" in view.name:
        bars = cv2.dilate(
            np.where(view.subject, view.truth, 0), np.ones((1, _WIDEST_GAP), np.uint8)
        )
        ghosts = _share(wrong & differs_from(bars), bars > 0)
    return Score(_share(result.trusted & ~wrong, in_both), _share(wrong, view.subject), ghosts)


def _share(marked: np.ndarray, region: np.ndarray) -> float:
    return float((marked & region).sum() / max(region.sum(), 1))
