"""Relabels the cells by Potts graph cuts on their aggregated costs."""

from typing import Tuple, cast

import numpy as np

from . import potts
from .backends import constants as c
from .backends.cpu.engine import CpuEngine
from .backends.engine import Engine
from .backends.tables import LEVEL_PROBABILITIES
from .settings import Settings

# How often a relabelled cell is right, as benchmarks/refinement.py measures it: where the label
# moves by one, and where it moves further.
STEP_CORRECTNESS = 0.7
JUMP_CORRECTNESS = 0.34


def relabel(volume: np.ndarray, settings: Settings) -> Tuple[potts.Labelling, np.ndarray]:
    """The labelling, and how far each label is from the cell's own winner."""
    solve = potts.certify if settings.refine == "kovtun" else potts.minimize
    labelling = solve(volume, round(settings.smoothness * c.AGGREGATED_BIT))
    return labelling, np.abs(labelling.labels - volume.argmin(axis=2))


def search_and_refine(any_engine: Engine, settings: Settings) -> Tuple[np.ndarray, np.ndarray]:
    """The histogram of ranks, and the mask of certified pixels."""
    engine = cast(CpuEngine, any_engine)
    volume = engine.search_volume()
    engine.grade()
    labelling, moves = relabel(volume, settings)
    changed = moves > 0
    labels, is_step = labelling.labels[changed], moves[changed] == 1
    centre, half = (settings.num_disparities - 1 - labels) * c.CELL_STEPS, c.CELL_STEPS // 2
    nearest = np.clip(engine.plane("smoothed")[changed], centre - half, centre + half)
    disparities = np.where(is_step, nearest, centre)

    own = engine.plane("rank")[changed] // c.DITHERS
    step_level, jump_level = np.searchsorted(
        LEVEL_PROBABILITIES, [STEP_CORRECTNESS, JUMP_CORRECTNESS]
    )
    levels = np.where(is_step, np.minimum(own, step_level), jump_level)
    right_x = 2 * np.nonzero(changed)[1] + labels - settings.max_disparity
    height, width = engine.geometry[:2]
    levels = np.where(own <= c.BLANK_LEVEL, own, levels) * ((right_x >= 0) & (right_x < width))

    certified = labelling.certified.repeat(2, axis=0).repeat(2, axis=1)[:height, :width]
    return engine.regrade(changed, disparities, levels), np.ascontiguousarray(certified)
