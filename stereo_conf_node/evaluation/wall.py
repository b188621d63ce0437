"""Scores a camera without ground truth: on a flat wall, the fitted plane is the truth."""

import re
from pathlib import Path
from typing import Any, Dict, List, Tuple

import numpy as np

from ..camera import Camera
from ..errors import InputError
from ..result import Result
from .metrics import Ranking, percent

_OFF_THE_WALL = 20.0  # millimetres
_MIN_ON_PLANE = 0.8
_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm"}
_PARTNERS = {"left": "right", "Left": "Right", "LEFT": "RIGHT", "im0": "im1", "infra1": "infra2"}


def find_pairs(folder: Path) -> List[Tuple[Path, Path]]:
    """Images whose path below `folder` says left, each with the one that says right."""
    pairs, pattern = [], re.compile("|".join(_PARTNERS))
    for file in sorted(folder.rglob("*")):
        partner, changes = pattern.subn(lambda m: _PARTNERS[m[0]], str(file.relative_to(folder)))
        if changes and file.suffix.lower() in _IMAGE_SUFFIXES:
            pairs.append((file, folder / partner))
    if not pairs:
        raise InputError(f"{folder} holds no pairs: name them like left_01.png and right_01.png")
    return pairs


def assess_wall(result: Result, camera: Camera) -> Tuple[Dict[str, Any], Ranking]:
    if not result.trusted.any():
        raise InputError(result.reason or "no point is trusted")
    y, x = np.nonzero(camera.depth(result.disparity) > 0)
    disparity, trusted = result.disparity[y, x].astype(float), result.trusted[y, x]
    # A plane in space is a plane in disparity, where the noise is alike at every distance.
    rays = np.column_stack([(x - camera.cx) / camera.fx, (y - camera.cy) / camera.fy, 0 * x + 1])
    parallax = disparity - camera.cx_offset
    plane = _robust_plane(rays[trusted], parallax[trusted])
    ranking = Ranking.of(result.confidence[y, x] / 255, parallax - rays @ plane)
    on_plane = 1 - ranking.wrong[trusted].mean()
    if on_plane < _MIN_ON_PLANE:
        raise InputError(
            f"only {on_plane:.0%} of the trusted points lie on a plane: show only the wall"
        )

    distance = camera.fx * camera.baseline / np.linalg.norm(plane)
    offset = 1000 * distance * np.abs(rays @ plane / parallax - 1)
    off_wall = Ranking(ranking.score, offset > _OFF_THE_WALL)
    row = {
        "distance_m": float(distance),
        "trusted_%": 100 * result.trusted_share,
        "scatter_mm": 1.4826 * float(np.median(offset)),  # a deviation that ignores outliers
        "trusted_rms_mm": float(np.sqrt(np.mean(offset[trusted] ** 2))),
        "over_20mm_%": percent(off_wall.wrong),
        "best60_over_20mm_%": off_wall.figures()["wrong_best60_%"],
        "trusted_over_20mm_%": percent(off_wall.wrong[trusted]),
        **ranking.calibration(),
    }
    return row, ranking


def _robust_plane(rays: np.ndarray, parallax: np.ndarray) -> np.ndarray:
    inliers = np.ones(len(parallax), bool)
    for _ in range(5):
        plane = np.linalg.lstsq(rays[inliers], parallax[inliers], rcond=None)[0]
        error = np.abs(parallax - rays @ plane)
        inliers = error <= 4 * np.median(error)
    return plane
