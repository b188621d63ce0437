"""The training scenes: rendered once, stored compactly, and cropped many times."""

import zlib
from collections import Counter
from typing import Dict, Iterator, NamedTuple, Sequence

import numpy as np

from ..evaluation.scenes import Scene
from ..simulation.hazards import Random
from . import layered_scenes, real_scenes
from .hazard_scenes import simulated
from .layers import Stereo

STEPS = 64  # stored, to a grey level and to a pixel of disparity
UNKNOWN = -32768
_SHAPE = (352, 704)  # a window of the camera's view

KINDS: Dict[str, float] = {
    "real": 0.16,
    "real_warped": 0.07,
    "real_thin": 0.07,
    "real_dotted": 0.11,
    "layered": 0.2,
    "glass": 0.015,
    "glossy": 0.025,
    "stripes": 0.03,
    "blinds": 0.03,
    "ribs": 0.025,
    "tiles": 0.04,
    "aligned_tiles": 0.025,
    "railings": 0.035,
    "leaning_railings": 0.03,
    "aliased_railings": 0.04,
    "bars": 0.02,
    "legs": 0.02,
    "near_objects": 0.02,
    "near_wall": 0.01,
    "plain_paint": 0.035,
    "furnished": 0.03,
}
REAL = {
    "real": real_scenes.real,
    "real_warped": real_scenes.warped,
    "real_thin": real_scenes.with_thin_things,
    "real_dotted": real_scenes.with_dots,
}
LAYERED = {
    "layered": layered_scenes.matt,
    "glass": layered_scenes.glass,
    "glossy": layered_scenes.glossy,
}


class Render(NamedTuple):
    kind: str
    pair: np.ndarray  # uint16 (2, h, w) in STEPS, with no noise but a photograph's own
    truth: np.ndarray  # int16 in STEPS, or UNKNOWN
    lit: bool  # by a projector


def corpus(scenes: Sequence[Scene], seed: int, size: int) -> Iterator[Render]:
    """Any first part of it has the shares of KINDS too. With no scenes, it is all generated."""
    kinds = [kind for kind in KINDS if scenes or kind not in REAL]
    counts: Dict[str, int] = Counter()
    for _ in range(size):
        kind = min(kinds, key=lambda name: (counts[name] + 0.5) / KINDS[name])
        yield render(kind, seed * size + counts[kind], scenes)
        counts[kind] += 1


def size_for(generated: int, scenes: Sequence[Scene]) -> int:
    """Of a corpus with about so many generated scenes."""
    real_share = sum(KINDS[kind] for kind in REAL) / sum(KINDS.values()) if scenes else 0
    return round(generated / (1 - real_share))


def render(kind: str, seed: int, scenes: Sequence[Scene]) -> Render:
    """A synthetic kind has its projector on for odd seeds."""
    random, lit = random_for("training", kind, seed), seed % 2 == 1
    if kind in REAL:
        (pair, truth), lit = REAL[kind](random, scenes, _SHAPE), kind == "real_dotted"
    elif kind in LAYERED:
        pair, truth = LAYERED[kind](random, scenes, _SHAPE, lit)
    else:
        pair, truth = _window_on(random, *simulated(random, kind, lit))
    pair = np.rint(STEPS * pair).clip(0, 65535).astype(np.uint16)
    truth = np.where(np.abs(truth) < 500, np.rint(STEPS * truth), UNKNOWN).astype(np.int16)
    return Render(kind, pair, truth, lit)


def random_for(purpose: str, kind: str, seed: int) -> Random:
    """No two purposes share a stream, whatever their seeds."""
    return Random([zlib.crc32(f"{purpose} {kind}".encode()), *divmod(seed, 2**32)])


def _window_on(random: Random, frame: Stereo, subject: np.ndarray) -> Stereo:
    """Of three random windows, the one with the most of the subject."""
    corners = random.randint(np.subtract(subject.shape, _SHAPE) + 1, size=(3, 2))
    windows = [np.s_[..., y : y + _SHAPE[0], x : x + _SHAPE[1]] for y, x in corners]
    best = max(windows, key=lambda window: subject[window].sum())
    return Stereo(frame.pair[best], frame.truth[best])
