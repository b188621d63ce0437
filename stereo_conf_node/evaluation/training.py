"""Runs lessons through the kernels, and labels each cell's cues with how its answers fared."""

from typing import Dict, Iterator, List, NamedTuple, Sequence, Tuple, Union

import numpy as np

from ..backends import constants as c
from ..backends.cpu import fusion
from ..backends.cpu.engine import FindingsEngine
from ..backends.cpu.grading import Grades
from ..backends.cues import Cue, Head
from ..matcher import grade_scales, program_for
from ..model import Case, Model
from ..settings import Settings
from .lessons import Lesson
from .regression import Samples

NEAR_TOLERANCE = 0.02  # of a disparity beyond the full-size search, where that is over 1 px
_GHOST = 2.5  # tolerances
_TEMPTING = 13  # a level as a cue, about 0.65: only a ghost this likely could do its harm
_PIXEL_SHARES = (1.0, 0.5, 0.4)  # of a lesson's pixels that each scale's fusion learns from
_OWN_SHARES = (1.0, 0.15, 0.06)  # and the tables that all scales share


class _Cells(NamedTuple):
    """Those that some of a lesson's pixels follow. Disparities are in that scale's pixels."""

    cues: np.ndarray
    own: np.ndarray  # NaN where there is no such answer
    inherited: np.ndarray
    truth: np.ndarray
    harm: np.ndarray


def own_samples(lessons: Sequence[Lesson], model: Model) -> Samples:
    """Is a cell's own answer within one of its scale's pixels?"""
    parts = []
    for lesson, all_grades in _graded(lessons, model, c.MAX_SCALES):
        for grades, share in zip(all_grades, _OWN_SHARES):
            cells = _followed_cells(lesson, grades, share)
            error = np.abs(cells.own - cells.truth)
            parts.append(_answered(cells, error, error <= 1, lesson.weight))
    return _joined(parts)


def fusion_samples(lessons: Sequence[Lesson], model: Model, case: Case) -> Dict[Head, Samples]:
    """Is each answer within the full size's tolerance, and is it no ghost?"""
    parts: Dict[Head, List[Samples]] = {head: [] for head in Head}
    scales, factor = c.MAX_SCALES if case.has_coarser else case.scale + 1, 2**case.scale
    for lesson, all_grades in _graded(lessons, model, scales):
        cells = _followed_cells(lesson, all_grades[case.scale], _PIXEL_SHARES[case.scale])
        truth = cells.truth * factor
        is_near = truth > lesson.scene.num_disparities - 1
        tolerance = np.where(is_near, np.maximum(NEAR_TOLERANCE * truth, 1), 1)
        for answer, level, head, safety in (
            (cells.own, Cue.OWN_LEVEL, Head.OWN, Head.OWN_SAFETY),
            (cells.inherited, Cue.COARSE_LEVEL, Head.INHERITED, Head.INHERITED_SAFETY),
        ):
            error = np.abs(answer * factor - truth) / tolerance
            harms = (error > _GHOST) & (cells.cues[:, level] >= _TEMPTING)
            weights = np.where(harms, cells.harm, 1)
            parts[head].append(_answered(cells, error, error <= 1, lesson.weight))
            parts[safety].append(_answered(cells, error, error <= _GHOST, weights))
    return {head: _joined(parts[head]) for head in case.heads}


def _graded(
    lessons: Sequence[Lesson], model: Model, scales: int
) -> Iterator[Tuple[Lesson, Sequence[Grades]]]:
    program = program_for(Settings(scales=scales), model)
    engine = FindingsEngine(program)
    for lesson in lessons:
        scene = lesson.scene
        if scene.num_disparities != engine.program.num_disparities:
            engine = FindingsEngine(program._replace(num_disparities=scene.num_disparities))
        with engine.frame(scene.left.shape) as geometry:
            grades = grade_scales(engine, engine.load(geometry, scene.left, scene.right))
        yield lesson, grades


def _followed_cells(lesson: Lesson, grades: Grades, share: float) -> _Cells:
    chosen, matches = slice(round(share * len(lesson.y))), grades.matches
    y, x, scale = lesson.y[chosen], lesson.x[chosen], matches.images.geometry.scale
    row, column = _followed(grades, y >> scale, x >> scale)
    cues = grades.findings.cues[row, :, column]
    answered = cues[:, Cue.FLAW] != c.FLAW_UNANSWERED
    inherited = grades.findings.inheritance[row, fusion.DISPARITY, column].astype(np.uint16)
    return _Cells(
        cues,
        own=np.where(answered, grades.findings.own[row, column] / c.CELL_STEPS, np.nan),
        inherited=np.where(cues[:, Cue.COARSE_LEVEL] > 0, inherited / c.CELL_STEPS, np.nan),
        truth=lesson.scene.truth[y, x] / 2**scale,
        harm=lesson.harm[chosen],
    )


def _followed(grades: Grades, y: np.ndarray, x: np.ndarray) -> Tuple[np.ndarray, np.ndarray]:
    """The cell that each of these pixels follows; see `Follower` in records.cuh."""
    matches = grades.matches
    greys = matches.plane(matches.cells.grey)
    down, across = np.array([[0], [0], [1], [1]]), np.array([[0], [1], [0], [1]])
    rows = (y // 2 + down * (2 * (y % 2) - 1)).clip(0, greys.shape[0] - 1)
    columns = (x // 2 + across * (2 * (x % 2) - 1)).clip(0, greys.shape[1] - 1)
    steps = np.abs(greys[rows, columns] - matches.images.pixels[0, y, x])
    handicaps = np.array([[0], [c.SIDE_HANDICAP], [c.SIDE_HANDICAP], [c.CORNER_HANDICAP]])
    best = np.where(steps > 0, steps + handicaps, 0).argmin(axis=0), np.arange(len(y))
    return rows[best], columns[best]


def _answered(
    cells: _Cells, error: np.ndarray, right: np.ndarray, weights: Union[np.ndarray, float]
) -> Samples:
    kept = np.isfinite(error)
    every_weight = np.broadcast_to(np.asarray(weights, np.float32), kept.shape)
    return Samples(cells.cues[kept], right[kept], every_weight[kept])


def _joined(parts: List[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*parts)))
