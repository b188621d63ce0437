"""How many trusted pixels come or go between frames of a still scene, beside OpenCV's SGBM.

A pixel toggles if exactly one of two frames in a row keeps it. Shares are of the kept pixels.
"""

import argparse
from pathlib import Path
from typing import Dict, Sequence

import numpy as np

from stereo_conf_node import Matcher
from stereo_conf_node.evaluation.metrics import percent
from stereo_conf_node.evaluation.peers import SGBM, sgbm_disparity
from stereo_conf_node.formats.files import read_pair
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.simulation import Sensor, furnished_room

FRAMES, ROOM = 8, 1003


def toggling(masks: Sequence[np.ndarray]) -> Dict[str, float]:
    kept = np.array(masks)
    toggles = kept[1:] != kept[:-1]
    return {"kept_%": percent(kept), "toggling_%": 100 * float(toggles.mean() / kept.mean())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="*", type=Path, help="left, right, left, right...")
    files = parser.parse_args().images
    pairs = [read_pair(*pair) for pair in zip(files[::2], files[1::2])] or [
        Sensor().capture(furnished_room(ROOM), seed=seed)[:2] for seed in range(FRAMES)
    ]
    matcher = Matcher()
    count = matcher.settings.num_disparities
    table = {
        "this node": toggling([matcher.match(*pair).trusted for pair in pairs]),
        SGBM: toggling([np.isfinite(sgbm_disparity(*pair, count)) for pair in pairs]),
    }
    print(as_text(table))


if __name__ == "__main__":
    main()
