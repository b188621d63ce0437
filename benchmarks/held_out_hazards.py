"""How much of each hazard a model finds, and its ghosts, on views that training never sees."""

import argparse

import numpy as np

from stereo_conf_node import Matcher
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.training.validation import hazard_views, score_hazards


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="", help="default: the built-in one")
    parser.add_argument("--views", type=int, default=6, help="of each hazard")
    options = parser.parse_args()

    def match(left: np.ndarray, right: np.ndarray) -> object:
        return Matcher(confidence_model=options.model).match(left, right)

    runs = [score_hazards(match, hazard_views(seed)) for seed in range(options.views)]
    table = {}
    for name in runs[0]:
        found, _, ghosts = 100 * np.array([run[name] for run in runs]).T
        table[name] = {
            "found_%": float(found.mean()),
            "median_ghosts_%": float(np.median(ghosts)),
            "worst_ghosts_%": float(ghosts.max()),
        }
    print(as_text(table))


if __name__ == "__main__":
    main()
