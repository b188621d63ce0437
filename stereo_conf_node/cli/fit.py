import argparse
import sys
from pathlib import Path

from ..errors import InputError
from ..evaluation.cross_validation import fit_scenes
from ..evaluation.lessons import SIMULATED_SCENES
from ..evaluation.scenes import read_scenes
from ..presentation.text_table import as_text
from .options import add_shrink, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="a folder of scenes with ground truth")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("confidence_model.json"), metavar="FILE"
    )
    parser.add_argument(
        "--simulated",
        type=positive(int),
        default=SIMULATED_SCENES,
        metavar="N",
        help=f"how many simulated infrared scenes to add; default: {SIMULATED_SCENES}",
    )
    add_shrink(parser)


def run(options: argparse.Namespace) -> None:
    if options.output.exists():
        raise InputError(f"{options.output} exists: remove it, or name another file with -o")
    scenes = read_scenes(options.folder, options.shrink, print)
    options.output.parent.mkdir(parents=True, exist_ok=True)
    fit = fit_scenes(scenes, options.simulated)
    options.output.write_text(fit.model.to_json())
    print(f"Each scene, scored by a model fitted without it\n{as_text(fit.held_out)}\n")
    for warning in fit.warnings:
        print(f"Warning: {warning}.", file=sys.stderr)
    print(f"Wrote {options.output}. Use it through the setting confidence_model.")
