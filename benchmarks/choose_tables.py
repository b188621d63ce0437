"""Chooses the model's pairs of cues, and prints them for stereo_conf_node/evaluation/layout.py.

A pair's gain is the loss that a table fitted on half of the lessons would save on the other half,
so a pair that only tells the scenes apart gains nothing.
"""

import argparse
import itertools
from pathlib import Path
from typing import Dict, List, Sequence, Tuple

import numba
import numpy as np

from stereo_conf_node.backends.cues import FIRST_FUSION_CUE, Cue, Head
from stereo_conf_node.evaluation import fitting, layout
from stereo_conf_node.evaluation.lessons import (
    SIMULATED_SCENES,
    Lesson,
    real_lessons,
    simulated_lesson,
)
from stereo_conf_node.evaluation.regression import Samples
from stereo_conf_node.evaluation.scenes import read_scenes
from stereo_conf_node.evaluation.training import fusion_samples, own_samples
from stereo_conf_node.model import Case, Model, interpolation

Pair = Tuple[Cue, Cue]
BINS = interpolation(layout.KNOTS).argmax(axis=1).astype(np.uint8)  # each level's nearest knot
SIDE = len(layout.KNOTS)
SAMPLES = 150_000  # of each half, for each task
DAMPING = 100.0
HEAD_WEIGHTS = {Head.OWN: 2, Head.OWN_SAFETY: 0.6, Head.INHERITED: 1, Head.INHERITED_SAFETY: 0.3}


class Half:
    """Some samples, with their logits so far. The easy right answers are thinned out."""

    def __init__(self, samples: Samples, weight: float) -> None:
        chance = np.where(samples.right, 0.4, 1.0)
        chance *= min(SAMPLES / chance.sum(), 1)
        kept = np.random.RandomState(0).uniform(size=len(chance)) < chance
        self.bins, self.right = BINS[samples.cues[kept].T], samples.right[kept]
        self.weights = (weight * samples.weights / chance)[kept].astype(np.float32)
        odds = self.weights[self.right].sum() / self.weights[~self.right].sum()
        self.logits = np.full(kept.sum(), np.log(odds), np.float32)
        self.refresh()

    def refresh(self) -> None:
        probability = 1 / (1 + np.exp(-self.logits))
        self.slopes = self.weights * (self.right - probability)
        self.curvatures = self.weights * probability * (1 - probability)

    def sums(self, pair: Pair) -> np.ndarray:
        return binned(self.bins[pair[0]], self.bins[pair[1]], self.slopes, self.curvatures)

    def add(self, pair: Pair, table: np.ndarray) -> None:
        self.logits += table[self.bins[pair[0]] * SIDE + self.bins[pair[1]]]
        self.refresh()


@numba.njit
def binned(one: np.ndarray, other: np.ndarray, slopes: np.ndarray, curvatures: np.ndarray):
    sums = np.zeros((SIDE * SIDE, 2), np.float32)
    for i in range(len(one)):
        sums[one[i] * SIDE + other[i], 0] += slopes[i]
        sums[one[i] * SIDE + other[i], 1] += curvatures[i]
    return sums.T


def best_table(sums: np.ndarray) -> np.ndarray:
    slopes, curvatures = sums
    return (slopes / (curvatures + DAMPING)).clip(-1.5, 1.5)


def gain(task: Sequence[Half], pair: Pair) -> float:
    """Fitted together, the halves have opposite leftovers, which count against a pair."""
    first, second = (half.sums(pair) for half in task)
    return sum(
        float(table @ slopes - table**2 @ curvatures / 2)
        for table, (slopes, curvatures) in (
            (best_table(first), second),
            (best_table(second), first),
        )
    )


def choose(tasks: List[List[Half]], cues: List[Cue], start: List[Pair], count: int) -> List[Pair]:
    chosen, gains = list(start), dict.fromkeys(itertools.combinations(cues, 2), 0.0)
    for step in range(count - len(start)):
        for pair, task in itertools.product(chosen[::-1] * (4 if step == 0 else 1), tasks):
            table = best_table(sum(half.sums(pair) for half in task))
            for half in task:
                half.add(pair, table)
        likeliest = sorted(gains, key=gains.get)[-150:]
        for pair in gains if step % 3 == 0 else likeliest:
            gains[pair] = sum(gain(task, pair) for task in tasks)
        chosen.append(max(gains, key=gains.get))
        del gains[chosen[-1]]
    return chosen


def choose_own(halves: List[List[Lesson]], count: int) -> List[Pair]:
    task = [Half(own_samples(half, fitting.blank_model()), 1) for half in halves]
    cues = [cue for cue in Cue if cue < FIRST_FUSION_CUE]
    return choose([task], cues, [(Cue.MID_SUPPORT, Cue.FAR_AGREEMENT)], count)


def choose_fusion(halves: List[List[Lesson]], model: Model, count: int) -> List[Pair]:
    """`model` has been fitted, for the coarser scales at least."""
    tasks: Dict[Tuple[Case, Head], List[Half]] = {}
    for half, case in itertools.product(halves, (Case(0, True), Case(1, True))):
        for head, samples in fusion_samples(half, model, case).items():
            if case.scale == 0 or head in (Head.OWN, Head.INHERITED):
                tasks.setdefault((case, head), []).append(Half(samples, HEAD_WEIGHTS[head]))
    return choose(list(tasks.values()), list(Cue), list(layout.CORE_FUSION_TABLES), count)


def show(name: str, pairs: List[Pair]) -> None:
    lines = [f"    (Cue.{one.name}, Cue.{other.name})," for one, other in pairs]
    print(f"{name} = (", *lines, ")\n", sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="scenes with ground truth")
    parser.add_argument("--tables", type=int, default=len(layout.TABLES))
    parser.add_argument("--fusion-tables", type=int, default=len(layout.FUSION_TABLES))
    options = parser.parse_args()
    groups = [real_lessons(scene) for scene in read_scenes(options.folder)]
    groups += [[simulated_lesson(index)] for index in range(SIMULATED_SCENES)]
    halves = [[one for group in groups[first::2] for one in group] for first in (0, 1)]

    layout.TABLES = choose_own(halves, options.tables)
    show("TABLES", layout.TABLES)
    model = fitting.fit_model(halves[0] + halves[1], cases=[Case(2, False), Case(1, True)])
    show("FUSION_TABLES", choose_fusion(halves, model, options.fusion_tables))


if __name__ == "__main__":
    main()
