"""The confidence measures of Mario Lueder's article, on this matcher's aggregated costs.

A score is s = 1 - 2 x the share of differing bits. The runner-up may be the winner's neighbour.
"""

from typing import Any, Dict, NamedTuple

import cv2
import numpy as np

from ..backends import constants as c
from ..backends.cpu.engine import VolumeEngine
from ..backends.tables import smoothing_weights
from ..matcher import program_for
from ..settings import Settings
from .scenes import Scene

_NO_MATCH_SCORE = -0.1  # the article's lambda
_REVERSE_CAP = 0.35
_POOLING_WINDOW = (5, 5)  # cells
_ALL_BITS = (64 + c.MAX_GRADIENT_COST / c.COST_PER_BIT) * c.AGGREGATED_BIT


class Curves(NamedTuple):
    """For each cell."""

    disparity: np.ndarray
    best: np.ndarray
    runner_up: np.ndarray
    reverse_failed: np.ndarray

    def measures(self) -> Dict[str, np.ndarray]:
        ratio = log_peak_ratio(self.best, self.runner_up)
        return {
            "margin": self.best - np.maximum(self.runner_up, _NO_MATCH_SCORE),
            "naive peak ratio": ratio,
            "pooled peak ratio": cv2.blur(ratio, _POOLING_WINDOW),
            "article's model": published_model(self.best, self.runner_up, self.reverse_failed),
        }


def log_peak_ratio(best: Any, runner_up: Any) -> np.ndarray:
    alternative = np.maximum(runner_up, _NO_MATCH_SCORE)
    return np.log(np.maximum((1 - alternative) / np.maximum(1 - best, 1e-6), 1e-6))


def published_model(best: Any, runner_up: Any, reverse_failed: Any) -> np.ndarray:
    probability = 1 / (1 + np.exp(-(0.692684 + 7.936751 * log_peak_ratio(best, runner_up))))
    return np.where(reverse_failed, np.minimum(probability, _REVERSE_CAP), probability)


def read_curves(scene: Scene, filter_strength: float = 1.0) -> Curves:
    program = program_for(Settings(num_disparities=scene.num_disparities))
    engine = VolumeEngine(program._replace(weights=smoothing_weights(filter_strength)))
    with engine.frame(scene.left.shape) as geometry:
        matches = engine.search(engine.load(geometry, scene.left, scene.right))
        engine.wait()
    scores = 1 - 2 * np.partition(matches.volume, 1)[..., :2] / _ALL_BITS
    failed = matches.plane(matches.cells.flags) & c.REVERSE_FAILED != 0
    disparity = matches.plane(matches.cells.disparity) / c.CELL_STEPS
    return Curves(disparity, scores[..., 0], scores[..., 1], failed)
