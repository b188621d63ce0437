"""What `refine` does to accuracy, and how often a cell that it relabels is right."""

import argparse
from pathlib import Path

import numpy as np

from stereo_conf_node import Matcher
from stereo_conf_node.evaluation.metrics import percent
from stereo_conf_node.evaluation.scenes import Scene, read_scenes
from stereo_conf_node.evaluation.tracing import Trace
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.refinement import relabel


def outcomes(scene: Scene, refine: str, smoothness: float) -> np.ndarray:
    """For each answer with ground truth: is it right, is it certified, and its label's move."""
    matcher = Matcher(num_disparities=scene.num_disparities, refine=refine, smoothness=smoothness)
    trace = Trace(matcher)
    result = trace.match(scene.left, scene.right)
    moves = relabel(trace.values["search"][0].volume, matcher.settings)[1]
    y, x = np.nonzero(np.isfinite(result.disparity + scene.truth))
    right = np.abs(result.disparity - scene.truth) <= 1
    return np.stack([right[y, x], result.certified[y, x], moves[y // 2, x // 2]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="scenes with ground truth")
    scenes, table = read_scenes(parser.parse_args().folder), {}
    for refine, smoothness in [*(("kovtun", s) for s in (0, 1, 2, 4, 8)), ("expansion", 2)]:
        right, certified, moves = np.hstack([outcomes(s, refine, smoothness) for s in scenes])
        table[f"{refine}, smoothness {smoothness}"] = {
            "wrong_%": percent(1 - right),
            "certified_%": percent(certified),
            "certified_wrong_%": percent(1 - right[certified > 0]),
            "steps_right_%": percent(right[moves == 1]),
            "jumps_right_%": percent(right[moves > 1]),
        }
    print(as_text(table))


if __name__ == "__main__":
    main()
