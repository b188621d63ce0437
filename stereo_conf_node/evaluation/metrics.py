"""How good a confidence is. Shares are of all pixels with ground truth, answered or not."""

from typing import Dict, Iterable, NamedTuple

import numpy as np

SHARES = np.linspace(0.01, 1, 100)
_AUC_SHARES = 0.8 * SHARES  # beyond 80%, most pixels left have no match to find
_BINS = 10


class Ranking(NamedTuple):
    """Pixels, their confidence, and whether they are wrong. No answer is wrong and ranks last."""

    score: np.ndarray
    wrong: np.ndarray

    @staticmethod
    def of(score: np.ndarray, error: np.ndarray) -> "Ranking":
        score = np.where(np.isnan(error), -np.inf, score).astype(np.float32)
        return Ranking(score, ~(np.abs(error) <= 1))

    @staticmethod
    def pooled(parts: Iterable["Ranking"]) -> "Ranking":
        return Ranking(*map(np.concatenate, zip(*parts)))

    def wrong_among_best(self, shares: np.ndarray) -> np.ndarray:
        """The sparsification curve. Ties break at random, so that pixel order earns nothing."""
        shuffled = np.random.RandomState(0).permutation(len(self.wrong))
        ranked = self.wrong[shuffled[np.argsort(-self.score[shuffled], kind="stable")]]
        counts = np.maximum(shares * len(ranked), 1).astype(int)
        return np.cumsum(ranked)[counts - 1] / counts

    def figures(self) -> Dict[str, float]:
        curve = self.wrong_among_best(np.append(_AUC_SHARES, [0.4, 0.6, 0.8]))
        best = {f"wrong_best{n}_%": 100 * float(w) for n, w in zip((40, 60, 80), curve[-3:])}
        return {"auc": float(curve[:-3].mean()), **best}

    def reliability(self) -> np.ndarray:
        """For scores that are probabilities: the count, promised and delivered sums of ten bins."""
        answered = np.isfinite(self.score)
        promised = self.score[answered]
        bins = np.minimum((promised * _BINS).astype(int), _BINS - 1)
        return np.array(
            [np.bincount(bins, w, _BINS) for w in (None, promised, ~self.wrong[answered])]
        )

    def calibration(self) -> Dict[str, float]:
        counts, promised, delivered = self.reliability()
        total = max(counts.sum(), 1)
        return {
            "promised": float(promised.sum() / total),
            "delivered": float(delivered.sum() / total),
            "calibration_gap": float(np.abs(promised - delivered).sum() / total),
        }


def percent(mask: np.ndarray) -> float:
    return 100 * float(mask.mean()) if mask.size else float("nan")
