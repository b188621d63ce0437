"""Fits a model, and scores each scene with a model that never saw it."""

import tempfile
import zlib
from pathlib import Path
from typing import Any, Dict, List, NamedTuple

from ..backends.constants import MAX_SCALES
from ..model import Model, cases
from ..presentation.progress import progress
from .fitting import fit_model, unseen_cues
from .ground_truth import rank_ours
from .lessons import SIMULATED_SCENES, real_lessons, simulated_lesson
from .metrics import Ranking
from .scenes import Scene

_FOLDS = 3


class Fit(NamedTuple):
    model: Model
    held_out: Dict[str, Dict[str, Any]]
    warnings: List[str]


def fit_scenes(scenes: List[Scene], simulated_scenes: int = SIMULATED_SCENES) -> Fit:
    folds = _folds(scenes)
    real = [[one for scene in fold for one in real_lessons(scene)] for fold in folds]
    simulated = [simulated_lesson(i) for i in progress(range(simulated_scenes), "simulating")]
    all_real = [lesson for lessons in real for lesson in lessons]
    model = fit_model(all_real + simulated)

    rankings = {}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "held_out.json")
        for index, fold in enumerate(progress(folds, "holding out")):
            others = [lesson for lessons in real[:index] + real[index + 1 :] for lesson in lessons]
            file.write_text(fit_model(others + simulated, model, cases(MAX_SCALES)).to_json())
            for scene in fold:
                _, rankings[scene.name] = rank_ours(scene, dict(confidence_model=file))
    rankings = {scene.name: rankings[scene.name] for scene in scenes}
    rankings["(all)"] = Ranking.pooled(rankings.values())
    held_out = {name: {**r.figures(), **r.calibration()} for name, r in rankings.items()}
    return Fit(model, held_out, unseen_cues(all_real, model))


def _folds(scenes: List[Scene]) -> List[List[Scene]]:
    """Pairs that share their ground truth are one scene in another light, and leave together."""
    numbers: Dict[int, int] = {}
    folds: Dict[int, List[Scene]] = {}
    for scene in scenes:
        number = numbers.setdefault(zlib.crc32(scene.truth.tobytes()), len(numbers))
        folds.setdefault(number % _FOLDS, []).append(scene)
    return list(folds.values())
