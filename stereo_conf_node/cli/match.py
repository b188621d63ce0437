import argparse
import contextlib
import sys
from pathlib import Path

from ..formats.files import read_pair, write_image, write_ply
from ..matcher import Matcher
from ..presentation.preview import preview
from ..settings import RULES
from ..stream.parameters import Parameters
from .geometry import CALIBRATION_SETTINGS, add_focal, camera_for
from .options import add_settings, given_settings

_OPTIONAL_FILES = ("depth.tiff", "cloud.ply", "certified.png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("left", type=Path, help="the rectified left image")
    parser.add_argument("right", type=Path, help="the rectified right image")
    parser.add_argument("-o", "--output", type=Path, default=Path("match"), metavar="FOLDER")
    add_focal(parser)
    add_settings(parser, [*CALIBRATION_SETTINGS, *RULES])


def run(options: argparse.Namespace) -> int:
    settings, stream_options = Parameters().changed(given_settings(options))
    left, right = read_pair(options.left, options.right)
    camera = camera_for(left.shape, stream_options, options.focal)
    matcher = Matcher(**settings._asdict())
    result = matcher.match(left, right, camera)

    images = {
        "disparity.tiff": result.disparity,
        "confidence.png": result.confidence,
        "trusted.png": result.trusted.view("uint8") * 255,
        "preview.png": preview(left, result, camera),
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
