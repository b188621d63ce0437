"""Scores the matcher, the article's measures and a peer on scenes with ground truth."""

from typing import Any, Dict, List, NamedTuple, Tuple

import cv2
import numpy as np

from ..matcher import Matcher
from ..presentation.preview import captioned
from ..result import Result
from .measures import read_curves
from .metrics import SHARES, Ranking, percent
from .peers import SGBM, sgbm_disparity
from .scenes import Scene

OURS = "stereo_conf_node"
FILTER_STRENGTHS = (1.0, 0.5, 0.25, 0.0)
_POOLING_RIVALS = ("naive peak ratio", "pooled peak ratio")
_MAX_PIXELS = 400_000  # of each scene; a larger one is sampled
_PICTURE_WIDTH = 1500


class Assessment(NamedTuple):
    name: str
    row: Dict[str, Any]
    rankings: Dict[str, Ranking]
    pooling: Dict[Tuple[float, str], Ranking]
    trusted: np.ndarray
    picture: np.ndarray


def known_pixels(scene: Scene) -> Tuple[np.ndarray, np.ndarray]:
    y, x = np.nonzero(np.isfinite(scene.truth))
    chosen = np.random.RandomState(0).permutation(len(y))[:_MAX_PIXELS]
    return y[chosen], x[chosen]


def rank_ours(scene: Scene, settings: Dict[str, Any]) -> Tuple[Result, Ranking]:
    matcher = Matcher(**{"num_disparities": scene.num_disparities, **settings})
    result, known = matcher.match(scene.left, scene.right), known_pixels(scene)
    return result, Ranking.of(
        result.confidence[known] / 255, (result.disparity - scene.truth)[known]
    )


def assess(scene: Scene, settings: Dict[str, Any]) -> Assessment:
    known = known_pixels(scene)
    cells, truth = (known[0] // 2, known[1] // 2), scene.truth[known]
    result, ours = rank_ours(scene, settings)
    error = result.disparity[known] - truth

    rankings, pooling = {OURS: ours}, {}
    for strength in FILTER_STRENGTHS:
        curves = read_curves(scene, strength)
        measures = {name: score[cells] for name, score in curves.measures().items()}
        if strength == 1:
            rankings.update({name: Ranking.of(score, error) for name, score in measures.items()})
        for name in _POOLING_RIVALS:
            pooling[strength, name] = Ranking.of(measures[name], curves.disparity[cells] - truth)
    peer = sgbm_disparity(scene.left, scene.right, scene.num_disparities)[known]
    rankings[SGBM] = Ranking.of(np.zeros(len(truth)), peer - truth)
    rankings["random"] = Ranking.of(np.zeros(len(truth)), error)
    rankings["oracle"] = Ranking.of(-np.abs(error), error)

    trusted = result.trusted[known]
    row = scene_row(ours, trusted)
    if result.certified is not None:
        row["certified_%"] = percent(result.certified[known])
        row["certified_wrong_%"] = percent(ours.wrong[result.certified[known]])
    return Assessment(scene.name, row, rankings, pooling, trusted, _picture(scene, result))


def summarise(assessments: List[Assessment]) -> Dict[str, Any]:
    """Everything that the report shows, as plain numbers."""
    first = assessments[0]
    pooled = {
        name: Ranking.pooled(a.rankings[name] for a in assessments) for name in first.rankings
    }
    everything = scene_row(pooled[OURS], np.concatenate([a.trusted for a in assessments]))
    pooling = {
        f"filter strength {strength:g}": {
            name: Ranking.pooled(a.pooling[strength, name] for a in assessments).figures()["auc"]
            for name in _POOLING_RIVALS
        }
        for strength in FILTER_STRENGTHS
    }
    return {
        "measures": {name: ranking.figures() for name, ranking in pooled.items()},
        "scenes": {**{a.name: a.row for a in assessments}, "(all)": everything},
        "pooling_auc": pooling,
        "sparsification": {
            name: ranking.wrong_among_best(SHARES).tolist() for name, ranking in pooled.items()
        },
        "reliability": {a.name: a.rankings[OURS].reliability().tolist() for a in assessments},
    }


def scene_row(ours: Ranking, trusted: np.ndarray) -> Dict[str, Any]:
    figures = ours.figures()
    return {
        "answered_%": percent(np.isfinite(ours.score)),
        **{name: figures[name] for name in ("auc", "wrong_best60_%")},
        **ours.calibration(),
        "trusted_%": percent(trusted),
        "trusted_wrong_%": percent(ours.wrong[trusted]),
    }


def _picture(scene: Scene, result: Result) -> np.ndarray:
    grey = cv2.cvtColor(scene.left, cv2.COLOR_GRAY2BGR)
    answered, wrong = result.confidence > 0, np.abs(result.disparity - scene.truth) > 1

    def marked(mask: np.ndarray, colour: Tuple[int, int, int]) -> np.ndarray:
        return np.where(
            mask[..., None], np.array(colour, np.uint8), grey // 2 * answered[..., None]
        )

    panels = {
        "left image": grey,
        "distrusted": marked(answered & ~result.trusted, (0, 190, 255)),
        "wrong by over 1 px": marked(wrong, (60, 60, 255)),
    }
    scale = _PICTURE_WIDTH / 3 / grey.shape[1]
    return np.hstack(
        [
            captioned(
                cv2.resize(panel, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), text
            )
            for text, panel in panels.items()
        ]
    )
