"""What the model learns from: each real scene in several conditions, and simulated hazards."""

import zlib
from typing import List, NamedTuple, Optional, Union

import numpy as np

from ..simulation import Kind
from ..simulation.hazards import shoot
from . import copies
from .scenes import Scene


class Lesson(NamedTuple):
    """A pair, and the pixels of it to learn from, in random order."""

    scene: Scene
    y: np.ndarray
    x: np.ndarray
    weight: float
    harm: np.ndarray  # of trusting a ghost at each pixel, where an ordinary one does 1


class _Topic(NamedTuple):
    hazard: str
    repeats: int  # in each round of simulated scenes
    lit_share: float
    pixels: int
    weight: float = 1.0
    harm: float = 1.0
    num_disparities: int = 64


# A pattern's alias or a bar's background is wrong over a whole patch, and so makes or clears an
# obstacle. Against those, and against seeing through something near, safety errs on the safe side.
_TILE_HARM, _STRIPE_HARM, _COPY_HARM, _BAR_HARM, _NEAR_HARM = 180.0, 110.0, 70.0, 16.0, 20.0
_LIT_WALL_HARM = 20.0  # dots settle a patterned wall, and more caution would only blind us to it
_REAL_HARM = 2.0  # or the many simulated ghosts would drown those of real scenes
_HAZARDOUS = (Kind.REPETITIVE, Kind.BAR, Kind.FURNITURE)
# Errors come in whole patches, so the traps need many scenes. They get little weight, or they would
# make the confidence of ordinary scenes too gloomy.
_TOPICS = (
    _Topic("furnished", 4, 0.7, 12000),
    _Topic("close_up", 2, 1.0, 12000, num_disparities=96),
    _Topic("clutter", 2, 1.0, 12000, num_disparities=128),
    _Topic("near_objects", 4, 0.35, 20000, weight=0.25, harm=_NEAR_HARM),
    _Topic("plain_paint", 6, 0.25, 14000),
    _Topic("stripes", 4, 1.0, 14000, weight=0.3, harm=_LIT_WALL_HARM),
    _Topic("stripes", 8, 0.0, 3000, weight=0.2, harm=_STRIPE_HARM),
    _Topic("blinds", 6, 1.0, 8000, weight=0.05, harm=_LIT_WALL_HARM),
    _Topic("blinds", 3, 0.0, 3000, weight=0.05, harm=_STRIPE_HARM),
    _Topic("ribs", 1, 1.0, 4000, weight=0.3, harm=_LIT_WALL_HARM),
    _Topic("ribs", 6, 0.0, 4000, weight=0.15, harm=_STRIPE_HARM),
    _Topic("tiles", 12, 0.45, 8000, weight=0.08, harm=_TILE_HARM),
    _Topic("bars", 4, 0.5, 5000, weight=0.25, harm=_BAR_HARM),
    _Topic("legs", 2, 0.5, 5000, weight=0.5),
)
_ROUND = [t for turn in range(max(t.repeats for t in _TOPICS)) for t in _TOPICS if turn < t.repeats]
SIMULATED_SCENES = 12 * len(_ROUND)
_SLENDER_PIXELS = 3000  # taken besides from the legs and bars of a scene, which cover few
_THIN_REPEATS = 4  # likewise, how often a real scene's thin pixel counts


def real_lessons(scene: Scene) -> List[Lesson]:
    random = np.random.RandomState(zlib.crc32(scene.name.encode()))
    return [
        _plain_lesson(scene, 30000, 2.0, random),
        _plain_lesson(copies.smaller(scene, 2), 20000, 4.0, random),
        _plain_lesson(copies.smaller(scene, 3), 10000, 4.0, random),
        _lesson(copies.worn(scene, random), 5000, 1.0, random),
        _lesson(copies.dimmed(scene, random), 10000, 1.0, random),
        _lesson(copies.dotted(scene, random), 16000, 1.0, random),
        _near_lesson(scene, random),
        _near_lesson(copies.smaller(scene, 2), random),
        _near_lesson(copies.dotted(scene, random), random),
        _lesson(copies.swapped(scene, random), 500, 1.0, random),
        _lesson(copies.with_bare_patch(scene, random), 10000, 0.3, random, harm=_COPY_HARM),
        _lesson(copies.with_tiles(scene, random), 2500, 0.3, random, harm=_COPY_HARM),
    ]


def simulated_lesson(index: int) -> Lesson:
    topic, random = _ROUND[index % len(_ROUND)], np.random.RandomState([1, index])
    frame, kinds = shoot(topic.hazard, index, lit=random.uniform() < topic.lit_share)
    truth = frame.disparity.astype(np.float32)
    scene = Scene(topic.hazard, frame.left, frame.right, truth, topic.num_disparities)
    on_hazard = kinds == Kind.FLOOR if topic.hazard == "tiles" else np.isin(kinds, _HAZARDOUS)
    harm = np.where(on_hazard, topic.harm, 1)
    slender = np.isin(kinds, [Kind.LEG, Kind.BAR])
    return _lesson(scene, topic.pixels, topic.weight, random, harm, slender)


def _plain_lesson(scene: Scene, count: int, weight: float, random: np.random.RandomState) -> Lesson:
    lesson = _lesson(scene, count, weight, random, _REAL_HARM)
    repeats = np.where(scene.thin()[lesson.y, lesson.x], _THIN_REPEATS, 1)
    order = np.random.RandomState(0).permutation(np.repeat(np.arange(len(repeats)), repeats))
    return lesson._replace(y=lesson.y[order], x=lesson.x[order], harm=lesson.harm[order])


def _near_lesson(scene: Scene, random: np.random.RandomState) -> Lesson:
    scene = copies.cut_short(scene, random)
    harm = np.where(np.nan_to_num(scene.truth) >= scene.num_disparities, _NEAR_HARM, 1)
    return _lesson(scene, 5000, 1.5, random, harm)


def _lesson(
    scene: Scene,
    count: int,
    weight: float,
    random: np.random.RandomState,
    harm: Union[np.ndarray, float] = 1.0,
    slender: Optional[np.ndarray] = None,
) -> Lesson:
    pixels = random.randint(0, scene.truth.size, count)
    if slender is not None:
        candidates = random.permutation(np.flatnonzero(slender))
        extra = candidates[: min(len(candidates) // 6, _SLENDER_PIXELS)]
        pixels = random.permutation(np.concatenate([pixels, extra]))
    y, x = np.unravel_index(pixels[np.isfinite(scene.truth.flat[pixels])], scene.truth.shape)
    return Lesson(scene, y, x, weight, np.broadcast_to(harm, scene.truth.shape)[y, x])
