"""The flags that give a pair of image files its calibration."""

import argparse
from pathlib import Path
from typing import Optional, Tuple

from ..camera import Camera
from ..errors import InputError
from ..geometry.calibration import read_calibration, stereo_camera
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


def camera_for(
    shape: Tuple[int, ...], options: Options, focal: Optional[float]
) -> Optional[Camera]:
    if options.left_calibration and not focal:
        left, right = (read_calibration(Path(file).expanduser()) for file in options[:2])
        return stereo_camera(left, right, shape, options.baseline)
    if options.left_calibration or bool(focal) != bool(options.baseline):
        raise InputError("give either both calibration files, or --focal with --baseline")
    centre = (shape[1] - 1) / 2, (shape[0] - 1) / 2
    return Camera(focal, focal, *centre, options.baseline) if focal else None
