"""Relabels the cells by Potts graph cuts on their aggregated costs."""

from typing import AbstractSet, Sequence, Tuple

import numpy as np

from . import potts
from .backends import constants as c
from .backends.cpu.buffers import MARGIN, ROW_MARGIN
from .backends.cpu.engine import VolumeEngine
from .backends.cpu.evidence import DISPARITY
from .backends.cpu.grading import Grades
from .backends.cpu.quantile import Cut
from .backends.cpu.search import Matches
from .backends.engine import Outputs, Program, Projection
from .backends.tables import LEVEL_CONFIDENCE, LEVEL_PROBABILITIES
from .settings import Settings

# How often a relabelled cell is right, as benchmarks/refinement.py measures it: where the label
# moves by one, and where it moves further.
STEP_CORRECTNESS = 0.67
JUMP_CORRECTNESS = 0.42
_SAME_ANSWER = 96  # cell steps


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

    def grade(self, scales: Sequence[Matches]) -> Grades:
        grades = super().grade(scales)
        labelling, moves = relabel(grades.matches.volume, self._settings)
        matches, searched = grades.matches, grades.network.answers["search0"]
        own = matches.plane(searched[ROW_MARGIN:, DISPARITY])
        labelled = (matches.images.geometry.candidates - 1 - labelling.labels) * c.CELL_STEPS
        is_own, is_step = _agree(matches, own), moves == 1
        # The labels know only the full-size search, so a likely answer from elsewhere stands.
        is_open = is_own | (matches.plane(matches.cells.level) <= c.EVEN_LEVEL)
        _overrule(matches, labelled, is_open & (moves > 0), is_own & is_step)
        self._certified = labelling.certified & _agree(matches, labelled)
        return grades

    def emit(self, cut: Cut, projection: Projection, wanted: AbstractSet[str]) -> Outputs:
        outputs = super().emit(cut, projection, wanted - {"certified"})
        if "certified" in wanted:
            geometry = cut.grades.matches.images.geometry
            pixels = self._certified.repeat(2, axis=0).repeat(2, axis=1)
            outputs.arrays["certified"] = pixels[: geometry.height, : geometry.width].copy()
        return outputs


def _agree(matches: Matches, disparities: np.ndarray) -> np.ndarray:
    answers = matches.plane(matches.cells.answer).astype(np.uint16).astype(int)
    return np.abs(answers - disparities) <= _SAME_ANSWER


def _overrule(
    matches: Matches, labelled: np.ndarray, changed: np.ndarray, is_step: np.ndarray
) -> None:
    """Give each changed cell its label's disparity, and the grades that it deserves."""
    geometry, cells = matches.images.geometry, matches.cells
    answers, centre, is_step = matches.plane(cells.answer), labelled[changed], is_step[changed]
    nearest = np.clip(answers[changed], centre - c.CELL_STEPS // 2, centre + c.CELL_STEPS // 2)
    answers[changed] = np.where(is_step, nearest, centre)

    step_level, jump_level = np.searchsorted(
        LEVEL_PROBABILITIES, [STEP_CORRECTNESS, JUMP_CORRECTNESS]
    )
    right_x = 2 * np.nonzero(changed)[1] - centre // c.CELL_STEPS - geometry.min_disparity
    on_image = (right_x >= 0) & (right_x < geometry.width)
    for scores in matches.plane(cells.level), matches.plane(cells.keep):
        own = scores[changed]
        deserved = np.where(is_step, np.minimum(own, step_level), jump_level)
        scores[changed] = deserved * (on_image & (own > 0))  # a zero is a hard fact
    matches.plane(cells.confidence)[changed] = LEVEL_CONFIDENCE[matches.plane(cells.level)[changed]]

    last = MARGIN + geometry.columns - 1
    for plane in (cells.answer, cells.confidence):
        plane[:, [MARGIN - 1, last + 1]] = plane[:, [MARGIN, last]]
