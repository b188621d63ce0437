"""Our cloud beside a camera's own depth and OpenCV's SGBM, on scenes with ground truth.

Each scene's folder also holds camera_disp.png: the camera's depth as a disparity, stored as the
truth is. Shares are of the pixels with ground truth, pooled over the scenes.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any, Dict, List

import numpy as np

from stereo_conf_node import Matcher
from stereo_conf_node.evaluation.metrics import percent
from stereo_conf_node.evaluation.peers import SGBM, sgbm_disparity
from stereo_conf_node.evaluation.scenes import Scene, read_scenes
from stereo_conf_node.formats.files import read_grey
from stereo_conf_node.formats.parameter_files import read_parameter_file
from stereo_conf_node.presentation.text_table import as_text

OURS, CAMERA = "this node", "the camera"
CONFIG, FILES = Path(__file__).parents[1] / "config", ("dense.yaml", "clean.yaml", "best40.yaml")


def trusted_disparity(scene: Scene, settings: Dict[str, Any]) -> np.ndarray:
    matcher = Matcher(num_disparities=scene.num_disparities, **settings)
    result = matcher.match(scene.left, scene.right)
    return np.where(result.trusted, result.disparity, np.nan)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    parts: Dict[str, List[np.ndarray]] = defaultdict(list)
    for scene in read_scenes(folder):
        stored, known = read_grey(folder / scene.name / "camera_disp.png"), np.isfinite(scene.truth)
        disparities = {
            OURS: trusted_disparity(scene, {}),
            CAMERA: np.where(stored > 0, stored / 256, np.nan),
            SGBM: sgbm_disparity(scene.left, scene.right, scene.num_disparities),
            **{
                name: trusted_disparity(scene, read_parameter_file(CONFIG / name)) for name in FILES
            },
        }
        for name, disparity in disparities.items():
            parts[name].append(np.abs(disparity - scene.truth)[known])
        parts["thin"].append(scene.thin()[known])

    errors = {name: np.concatenate(each) for name, each in parts.items()}
    thin, table = errors.pop("thin"), {}
    for name, error in errors.items():
        kept = np.isfinite(error)
        table[name] = {
            "kept_%": percent(kept),
            "wrong_%": percent(error[kept] > 1),
            "over_3px_%": percent(error[kept] > 3),
            "thin_kept_%": percent(error[thin] <= 1),
        }
    for name, other in ((OURS, CAMERA), (CAMERA, OURS)):
        alone = np.isfinite(errors[name]) & np.isnan(errors[other])
        table[f"only {name}"] = {
            "kept_%": percent(alone),
            "wrong_%": percent(errors[name][alone] > 1),
            "over_3px_%": percent(errors[name][alone] > 3),
        }
    print(as_text(table))


if __name__ == "__main__":
    main()
