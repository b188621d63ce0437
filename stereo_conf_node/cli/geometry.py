"""The flags that give a pair of image files its calibration."""

import argparse
from pathlib import Path
from typing import Optional, Sequence, Tuple

import numpy as np

from ..camera import Camera
from ..errors import InputError
from ..formats.calibration_files import read_calibrations
from ..geometry.calibration import at_size, check_taken_as, stereo_camera
from ..geometry.lenses import Lenses, lenses_of
from ..matcher import Matcher
from ..result import Result
from ..stream.parameters import Options
from .options import positive

CALIBRATION_SETTINGS = ("left_calibration", "right_calibration", "baseline")


def add_focal(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--focal",
        type=positive(float),
        metavar="PX",
        help="the focal length in pixels: with --baseline, it stands in for calibration files",
    )


def match_files(
    matcher: Matcher,
    files: Sequence[Path],
    pair: Sequence[np.ndarray],
    options: Options,
    focal: Optional[float],
) -> Tuple[Result, Optional[Lenses]]:
    """`pair` was read from `files`, whose names may say which cameras took it."""
    left, right = pair
    if not options.left_calibration or focal:
        return matcher.match(left, right, _centred_camera(left.shape, options, focal)), None
    images, rectify = [str(file) for file in files], matcher.settings.rectify
    both = read_calibrations(options.left_calibration, options.right_calibration, images)
    both = at_size(*both, left.shape)
    camera = stereo_camera(*both, left.shape, options.baseline)
    lenses = lenses_of(*both, rectify, f"{files[0].parent.name}/{files[0].name}")
    result = matcher.match(left, right, camera, lenses=lenses)
    if result.usable:
        check_taken_as(both[0], result.rectified, rectify)
    return result, lenses


def _centred_camera(
    shape: Tuple[int, ...], options: Options, focal: Optional[float]
) -> Optional[Camera]:
    if options.left_calibration or bool(focal) != bool(options.baseline):
        raise InputError("give either both calibration files, or --focal with --baseline")
    if not focal:
        return None
    height, width = shape
    return Camera(focal, focal, (width - 1) / 2, (height - 1) / 2, options.baseline)
