"""Lookup tables that both back ends read."""

import math

import numpy as np

from . import constants as c

LEVEL_LOGITS = (np.arange(c.LEVELS) - c.EVEN_LEVEL) / c.LOGIT_STEPS
LEVEL_PROBABILITIES = np.where(np.arange(c.LEVELS) > 0, 1 / (1 + np.exp(-LEVEL_LOGITS)), 0)
LEVEL_CONFIDENCE = np.rint(255 * LEVEL_PROBABILITIES).astype(np.uint8)

_VERTICAL_NEIGHBOUR = 6.2  # of VERTICAL_WEIGHT_SUM
_HORIZONTAL_REACH = 4.5  # cells
_EDGE = 12.0  # grey levels
_LEAK = 0.35  # what crosses even the sharpest edge: a projector's dot is no edge in depth


def smoothing_weights(strength: float = 1.0) -> np.ndarray:
    """A neighbour's weight for each step in grey: vertical in row 0, horizontal in row 1."""
    across_edge = _LEAK + (1 - _LEAK) * np.exp(-np.arange(256) / _EDGE)
    decay = math.exp(-math.sqrt(2) / (strength * _HORIZONTAL_REACH)) if strength else 0.0
    vertical, horizontal = strength * _VERTICAL_NEIGHBOUR, 0xFFFF * decay
    return np.rint(np.outer([vertical, horizontal], across_edge)).astype(np.uint16)
