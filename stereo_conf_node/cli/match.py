import argparse
import contextlib
import math
import sys
from pathlib import Path

from ..formats.files import read_pair, write_image, write_ply
from ..matcher import Matcher
from ..presentation.preview import preview
from ..settings import RULES
from ..stream.parameters import Parameters
from ..stream.processor import describe_images
from .geometry import CALIBRATION_SETTINGS, add_focal, match_files
from .options import add_settings, given_settings

_OPTIONAL_FILES = ("depth.tiff", "cloud.ply", "certified.png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("left", type=Path, help="the left image")
    parser.add_argument("right", type=Path, help="the right image")
    parser.add_argument("-o", "--output", type=Path, default=Path("match"), metavar="FOLDER")
    add_focal(parser)
    add_settings(parser, [*CALIBRATION_SETTINGS, *RULES])


def run(options: argparse.Namespace) -> int:
    parameters = Parameters().changed(given_settings(options))
    files = options.left, options.right
    pair = read_pair(*files)
    matcher = Matcher(**parameters.settings._asdict())
    result, lenses = match_files(matcher, files, pair, parameters.options, options.focal)
    camera = result.camera

    images = {
        "disparity.tiff": result.disparity,
        "confidence.png": result.confidence,
        "trusted.png": result.trusted.view("uint8") * 255,
        "left_image.png": result.left_image,
        "preview.png": preview(result.left_image, result, camera),
    }
    if camera:
        images["depth.tiff"] = result.depth
    if result.certified is not None:
        images["certified.png"] = result.certified.view("uint8") * 255
    options.output.mkdir(parents=True, exist_ok=True)
    for name in (*images, *_OPTIONAL_FILES):  # an earlier pair's must not pass for this one's
        with contextlib.suppress(FileNotFoundError):
            (options.output / name).unlink()
    for name, image in images.items():
        write_image(options.output / name, image)
    if camera:
        write_ply(options.output / "cloud.ply", result.points)

    print(f"Matched on {matcher.engine.description}.")
    if lenses:
        print(f"With this calibration, {describe_images(result.rectified)}.")
    if math.isnan(result.row_error):
        print("This pair does not show its row error.")
    else:
        print(f"Row error {result.row_error:.2f} px, before any correction.")
    if result.warning:
        print(f"Warning: {result.warning}.", file=sys.stderr)
    print(f"Frame quality {result.quality:.2f}; {result.trusted_share:.1%} of the pixels trusted.")
    print(f"Wrote {', '.join([*images, 'cloud.ply'] if camera else images)} to {options.output}.")
    if not camera:
        print("For depth and a cloud, give calibration files, or --focal and --baseline.")
    if result.usable:
        return 0
    print(f"The frame is refused: {result.reason}.", file=sys.stderr)
    if options.left.samefile(options.right):
        print("If this file holds both views side by side, split it in two.", file=sys.stderr)
    return 1
