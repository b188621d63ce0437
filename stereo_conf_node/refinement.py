"""Relabels the cells by Potts graph cuts on their aggregated costs."""

from typing import AbstractSet, Optional, Tuple

import numpy as np

from . import potts
from .backends import constants as c
from .backends.cpu.buffers import MARGIN
from .backends.cpu.engine import VolumeEngine
from .backends.cpu.grading import Cut, Grades
from .backends.cpu.search import Matches
from .backends.engine import Outputs, Program, Projection
from .backends.tables import LEVEL_CONFIDENCE, LEVEL_PROBABILITIES
from .settings import Settings

# How often a relabelled cell is right, as benchmarks/refinement.py measures it: where the label
# moves by one, and where it moves further.
STEP_CORRECTNESS = 0.67
JUMP_CORRECTNESS = 0.32


def relabel(volume: np.ndarray, settings: Settings) -> Tuple[potts.Labelling, np.ndarray]:
    """The labelling, and how far each label is from the cell's own winner."""
    solve = potts.certify if settings.refine == "kovtun" else potts.minimize
    labelling = solve(volume, round(settings.smoothness * c.AGGREGATED_BIT))
    return labelling, np.abs(labelling.labels - volume.argmin(axis=2))


class RefiningEngine(VolumeEngine):
    """The CPU's stages, with the graph cuts overruling `grade`, and `certified` as an output."""

    def __init__(self, program: Program, settings: Settings) -> None:
        super().__init__(program, settings.threads)
        self._settings = settings

    def grade(self, matches: Matches, coarser: Optional[Grades]) -> Grades:
        grades, geometry = super().grade(matches, coarser), matches.images.geometry
        if geometry.scale > 0:
            return grades
        labelling, moves = relabel(matches.volume, self._settings)
        # The labels are about the full-size search, and say nothing of another scale's answer.
        answers = matches.plane(matches.cells.smoothed).astype(np.uint16).astype(int)
        is_own = np.abs(answers - grades.findings.own[:, : geometry.columns]) <= c.SAME_ANSWER
        self._certified = labelling.certified & is_own
        _overrule(matches, labelling.labels, np.where(is_own, moves, 0))
        ranks = matches.plane(matches.cells.rank)
        return grades._replace(histogram=np.bincount(ranks.ravel(), minlength=c.RANKS))

    def emit(self, cut: Cut, projection: Projection, wanted: AbstractSet[str]) -> Outputs:
        outputs = super().emit(cut, projection, wanted - {"certified"})
        if "certified" in wanted:
            geometry = cut.grades.matches.images.geometry
            pixels = self._certified.repeat(2, axis=0).repeat(2, axis=1)
            outputs.arrays["certified"] = pixels[: geometry.height, : geometry.width].copy()
        return outputs


def _overrule(matches: Matches, labels: np.ndarray, moves: np.ndarray) -> None:
    """Give each cell whose label has moved that label's disparity, and the rank it deserves."""
    geometry, cells, changed = matches.images.geometry, matches.cells, moves > 0
    smoothed, ranks = matches.plane(cells.smoothed), matches.plane(cells.rank)
    labels, is_step = labels[changed], moves[changed] == 1
    centre, half = (geometry.candidates - 1 - labels) * c.CELL_STEPS, c.CELL_STEPS // 2
    nearest = np.clip(smoothed[changed], centre - half, centre + half)
    smoothed[changed] = np.where(is_step, nearest, centre)

    own, dither = np.divmod(ranks[changed], c.DITHERS)
    step_level, jump_level = np.searchsorted(
        LEVEL_PROBABILITIES, [STEP_CORRECTNESS, JUMP_CORRECTNESS]
    )
    levels = np.where(is_step, np.minimum(own, step_level), jump_level)
    levels = np.where(own <= c.BLANK_LEVEL, own, levels)
    right_x = 2 * np.nonzero(changed)[1] + labels - geometry.max_disparity
    levels[(right_x < 0) | (right_x >= geometry.width)] = 0
    ranks[changed] = levels * c.DITHERS + dither
    matches.plane(cells.confidence)[changed] = LEVEL_CONFIDENCE[levels]
    matches.plane(cells.spared)[changed] = False

    last = MARGIN + geometry.columns - 1
    for plane in (cells.smoothed, cells.rank, cells.confidence, cells.spared):
        plane[:, [MARGIN - 1, last + 1]] = plane[:, [MARGIN, last]]
