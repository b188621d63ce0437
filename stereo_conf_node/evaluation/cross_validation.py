"""Fits a model, and scores each scene with a model that never saw it."""

import tempfile
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any, Dict, List, NamedTuple

from ..model import Model, load_model
from ..presentation.progress import progress
from .fitting import Regression, unseen_cues
from .ground_truth import rank_ours
from .metrics import Ranking
from .scenes import Scene
from .training import SIMULATED_ROOMS, SIMULATED_SHARE, joined, scene_samples, simulated_scene


class Fit(NamedTuple):
    model: Model
    held_out: Dict[str, Dict[str, Any]]
    warnings: List[str]


def fit_scenes(scenes: List[Scene], simulated_rooms: int = SIMULATED_ROOMS) -> Fit:
    # Pairs that share their ground truth are one scene in another light, and leave together.
    groups: Dict[int, List[Scene]] = defaultdict(list)
    for scene in scenes:
        groups[zlib.crc32(scene.truth.tobytes())].append(scene)
    real = [
        joined([scene_samples(s) for s in group]) for group in progress(groups.values(), "sampling")
    ]
    simulated = [
        scene_samples(simulated_scene(index), SIMULATED_SHARE)
        for index in progress(range(simulated_rooms), "simulating")
    ]
    template = load_model()
    regression = Regression(template)
    weights, curvature = regression.fit([joined(real + simulated)])

    rankings = {}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "held_out.json")
        for index, group in enumerate(progress(groups.values(), "holding out")):
            others = real[:index] + real[index + 1 :] + simulated
            unaware = regression.fit_without(real[index], others, weights, curvature)
            file.write_text(regression.model(unaware).to_json())
            for scene in group:
                rankings[scene.name] = rank_ours(scene, dict(confidence_model=file, backend="cpu"))[
                    1
                ]
    rankings["(all)"] = Ranking.pooled(rankings.values())
    held_out = {name: {**r.figures(), **r.calibration()} for name, r in rankings.items()}
    return Fit(regression.model(weights), held_out, unseen_cues(template, joined(real)))
