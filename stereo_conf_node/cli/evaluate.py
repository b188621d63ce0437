import argparse
from pathlib import Path
from typing import Any, Dict, Tuple

import numpy as np

from ..errors import InputError
from ..evaluation.ground_truth import OURS, assess, summarise
from ..evaluation.metrics import SHARES, Ranking
from ..evaluation.report import TABLES, write_report
from ..evaluation.scenes import read_scenes
from ..evaluation.wall import assess_wall, find_pairs
from ..formats.files import read_pair
from ..matcher import Matcher
from ..presentation.preview import preview
from ..presentation.progress import progress
from ..presentation.text_table import as_text
from ..settings import RULES, checked_settings
from ..stream.parameters import Parameters
from .geometry import CALIBRATION_SETTINGS, add_focal, match_files
from .options import add_settings, add_shrink, given_settings

Outcome = Tuple[Dict[str, Any], Dict[str, np.ndarray]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="a scene with ground truth, or a folder of them")
    parser.add_argument("-o", "--output", type=Path, default=Path("evaluation"), metavar="FOLDER")
    parser.add_argument(
        "--wall", action="store_true", help="the folder holds left and right images of a flat wall"
    )
    add_shrink(parser)
    add_focal(parser)
    add_settings(parser, [*CALIBRATION_SETTINGS, *RULES])


def run(options: argparse.Namespace) -> None:
    summary, pictures = _walls(options) if options.wall else _scenes(options)
    options.output.mkdir(parents=True, exist_ok=True)
    write_report(
        options.output, f"Evaluation of {options.folder.resolve().name}", summary, pictures
    )
    for key, (heading, _) in TABLES.items():
        if key in summary:
            print(f"{heading}\n{as_text(summary[key])}\n")
    print(f"Wrote report.html and report.json to {options.output}.")


def _scenes(options: argparse.Namespace) -> Outcome:
    settings = {name: value for name, value in given_settings(options).items() if name in RULES}
    if checked_settings(settings).downscale > 1:
        raise InputError("--downscale leaves the ground truth as it is: use --shrink in its place")
    scenes = read_scenes(options.folder, options.shrink, print)
    assessments = [assess(scene, settings) for scene in progress(scenes, "matching")]
    return summarise(assessments), {a.name: a.picture for a in assessments}


def _walls(options: argparse.Namespace) -> Outcome:
    parameters = Parameters().changed(given_settings(options))
    matcher, rows, rankings, pictures = Matcher(**parameters.settings._asdict()), {}, {}, {}
    for files in progress(find_pairs(options.folder), "matching", leave=False):
        name, pair = str(files[0].relative_to(options.folder)), read_pair(*files)
        result, _ = match_files(matcher, files, pair, parameters.options, options.focal)
        camera = result.camera
        if not camera:
            raise InputError("--wall needs calibration files, or --focal with --baseline")
        try:
            rows[name], rankings[name] = assess_wall(result, camera)
        except InputError as error:
            raise InputError(f"{files[0]}: {error}") from error
        pictures[name] = preview(result.left_image, result, camera)
    curve = Ranking.pooled(rankings.values()).wrong_among_best(SHARES).tolist()
    reliability = {name: ranking.reliability().tolist() for name, ranking in rankings.items()}
    return {"walls": rows, "sparsification": {OURS: curve}, "reliability": reliability}, pictures
