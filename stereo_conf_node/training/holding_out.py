"""Keeps some scenes out of training, and compares the fitted model with the built-in one there."""

import zlib
from pathlib import Path
from typing import Any, Dict, List, Sequence, Tuple

import numpy as np

from ..errors import InputError
from ..evaluation.ground_truth import known_pixels, rank_ours, scene_row
from ..evaluation.metrics import Ranking
from ..evaluation.scenes import Scene
from ..presentation.progress import progress

ONE_IN = 4  # of the scenes is held out
POOLED = "(all)"


def every_fourth(scenes: Sequence[Scene]) -> List[str]:
    """Pairs that share their ground truth are one scene in another light, and leave together."""
    groups: Dict[int, List[str]] = {}
    for scene in scenes:
        groups.setdefault(zlib.crc32(scene.truth.tobytes()), []).append(scene.name)
    return [name for group in list(groups.values())[ONE_IN - 1 :: ONE_IN] for name in group]


def split(scenes: Sequence[Scene], names: Sequence[str]) -> Tuple[List[Scene], List[Scene]]:
    """The scenes to train on, and the named ones."""
    known = [scene.name for scene in scenes]
    for name in names:
        if name not in known:
            raise InputError(f"there is no scene {name!r} to leave out: choose from {known}")
    kept = [scene for scene in scenes if scene.name not in names]
    if names and not kept:
        raise InputError("--leave-out names every scene: keep at least one to train on")
    return kept, [scene for scene in scenes if scene.name in names]


def compare(scenes: Sequence[Scene], fitted: Path) -> Dict[str, Dict[str, Any]]:
    rows = {}
    for model, file in ("built-in", ""), ("fitted", str(fitted)):
        settings = dict(confidence_model=file, backend="cpu")
        rankings, trusted = [], []
        for scene in progress(scenes, f"scoring the {model} model", leave=False):
            result, ranking = rank_ours(scene, settings)
            rankings.append(ranking)
            trusted.append(result.trusted[known_pixels(scene)])
            rows[scene.name, model] = scene_row(ranking, trusted[-1])
        rows[POOLED, model] = scene_row(Ranking.pooled(rankings), np.concatenate(trusted))
    names = [*(scene.name for scene in scenes), POOLED]
    return {f"{n}, {model}": rows[n, model] for n in names for model in ("built-in", "fitted")}
