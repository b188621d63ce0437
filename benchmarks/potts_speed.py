"""Reproduces Gridchyn and Kolmogorov's comparison, beside PyMaxflow, on one thread."""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any, Callable, Dict, Tuple

import cv2
import maxflow
import numpy as np

from stereo_conf_node import Matcher, potts
from stereo_conf_node.evaluation.metrics import percent
from stereo_conf_node.evaluation.peers import SGBM, peers
from stereo_conf_node.formats.files import read_grey, read_pair
from stereo_conf_node.potts.problem import checked_problem, energy
from stereo_conf_node.presentation.preview import captioned, coloured
from stereo_conf_node.presentation.text_table import as_text

sys.path.append(str(Path(__file__).parents[1] / "test"))
from support.potts_costs import window_costs

WEIGHT = 20
WEIGHTS = (5, 10, 20, 40, 80, 160)
RIGHT_AND_DOWN = np.array([[0, 0, 0], [0, 0, 1], [0, 1, 0]])


def timed(work: Callable[[], Any], repeats: int = 1) -> Tuple[Any, float]:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return result, float(np.median(times))


def k_cuts(costs: np.ndarray) -> Tuple[np.ndarray, float]:
    """The certified pixels. Only building and cutting the graphs is timed."""
    two_best, certified, seconds = np.partition(costs, 1), np.zeros(costs.shape[:2], bool), 0.0
    for own in costs.transpose(2, 0, 1):
        price = own - np.where(own == two_best[..., 0], two_best[..., 1], two_best[..., 0])
        started = time.perf_counter()
        graph = maxflow.Graph[int](price.size, 2 * price.size)
        nodes = graph.add_grid_nodes(price.shape)
        graph.add_grid_edges(nodes, WEIGHT, RIGHT_AND_DOWN, True)
        graph.add_grid_tedges(nodes, np.maximum(price, 0), np.maximum(-price, 0))
        graph.maxflow()
        certified |= graph.get_grid_segments(nodes)
        seconds += time.perf_counter() - started
    return certified, seconds


def compare(costs: np.ndarray, wrong: Callable[[np.ndarray], float]) -> Dict[str, Dict[str, Any]]:
    potts.minimize(costs[:8, :8], WEIGHT)
    by_k, k_seconds = k_cuts(costs)
    pairwise = WEIGHT * (1 - np.eye(costs.shape[2]))
    full, full_seconds = timed(
        lambda: maxflow.fastmin.aexpansion_grid(costs.astype(float), pairwise)
    )
    full_energy = energy(checked_problem(costs, WEIGHT), full.ravel().astype(np.int32))
    table = {"k cuts (PyMaxflow)": {"seconds": k_seconds, "certified_%": percent(by_k)}}
    for name, solve, repeats, rival in (
        ("certify", potts.certify, 5, k_seconds),
        ("minimize", potts.minimize, 3, full_seconds),
    ):
        found, seconds = timed(lambda solve=solve: solve(costs, WEIGHT), repeats)
        assert np.array_equal(found.certified, by_k)
        table[name] = {
            "seconds": seconds,
            "certified_%": percent(found.certified),
            "speed-up": rival / seconds,
            "energy": found.energy,
            "above expansion_%": 100 * (found.energy / full_energy - 1),
            "wrong_%": wrong(found.labels),
        }
    table["expansion (PyMaxflow)"] = {
        "seconds": full_seconds,
        "energy": full_energy,
        "wrong_%": wrong(full),
    }
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "scenes", type=Path, nargs="+", help="folders with left.png, right.png, scene.json"
    )
    parser.add_argument("--picture", type=Path, help="of the first scene's certified pixels")
    options = parser.parse_args()
    cv2.setNumThreads(1)

    for folder in options.scenes:
        pair = read_pair(folder / "left.png", folder / "right.png")
        count = json.loads((folder / "scene.json").read_text())["ndisp"]
        costs, truth_file = window_costs(*pair, count), folder / "disp.png"
        truth = read_grey(truth_file) / 256 if truth_file.exists() else np.zeros(pair[0].shape)

        def wrong(labels: np.ndarray, truth: np.ndarray = truth) -> float:
            return percent(np.abs(labels - truth)[truth > 0] > 1)

        print(f"{folder.name}, {count} labels\n{as_text(compare(costs, wrong))}", flush=True)
        if truth.any():
            by_weight = {
                f"wrong_% of {solve.__name__}": {
                    f"w={w}": wrong(solve(costs, w).labels) for w in WEIGHTS
                }
                for solve in (potts.certify, potts.minimize)
            }
            print(as_text(by_weight))
        matcher, peer = (
            Matcher(num_disparities=count, refine="kovtun", threads=1),
            peers(count)[SGBM],
        )
        ours, theirs = (
            timed(lambda m=m, pair=pair: m(*pair), 21)[1] for m in (matcher.match, peer)
        )
        print(f'refine="kovtun": {1000 * ours:.1f} ms, {ours / theirs:.2f}x {SGBM}\n', flush=True)

        if options.picture and folder == options.scenes[0]:
            found = potts.certify(costs, WEIGHT)
            labels = coloured(found.labels, (0, count))
            panels = {"Kovtun's labels": labels, "certified": labels * found.certified[..., None]}
            cv2.imwrite(
                str(options.picture), np.hstack([captioned(p, t) for t, p in panels.items()])
            )


if __name__ == "__main__":
    main()
