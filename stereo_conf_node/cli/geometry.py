"""The flags that give a pair of image files its calibration."""

import argparse
from pathlib import Path
from typing import Optional, Tuple

from ..camera import Camera
from ..errors import InputError
from ..formats.calibration_files import read_calibrations
from ..geometry.calibration import stereo_camera
from ..geometry.lenses import Lenses, lenses_of
from ..stream.parameters import Parameters
from .options import positive

CALIBRATION_SETTINGS = ("left_calibration", "right_calibration", "baseline")


def add_focal(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--focal",
        type=positive(float),
        metavar="PX",
        help="the focal length in pixels: with --baseline, it stands in for calibration files",
    )


def calibration_for(
    file: Path, shape: Tuple[int, ...], parameters: Parameters, focal: Optional[float]
) -> Tuple[Optional[Camera], Optional[Lenses]]:
    """For the pair whose left image is that file, of that shape."""
    options = parameters.options
    if options.left_calibration and not focal:
        both = read_calibrations(options.left_calibration, options.right_calibration)
        camera = stereo_camera(*both, shape, options.baseline)
        name = f"{file.parent.name}/{file.name}"
        return camera, lenses_of(*both, parameters.settings.rectify, name)
    if options.left_calibration or bool(focal) != bool(options.baseline):
        raise InputError("give either both calibration files, or --focal with --baseline")
    if not focal:
        return None, None
    height, width = shape
    return Camera(focal, focal, (width - 1) / 2, (height - 1) / 2, options.baseline), None
