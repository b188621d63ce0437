"""Photographed scenes with ground truth: resized, sheared, and with things and dots added."""

from typing import Sequence, Tuple

import cv2
import numpy as np

from ..evaluation.scenes import Scene
from ..simulation.hazards import Random, spread
from .layered_scenes import Shape, exposed, thing
from .layers import Stereo, photograph

LEAST_SHAPE = (320, 400)  # a smaller scene is repeated


def real(random: Random, scenes: Sequence[Scene], shape: Shape) -> Stereo:
    """At most `shape` of a scene, as it was taken or smaller, which makes thinner things."""
    zoom = 1 if random.uniform() < 0.55 else spread(random, 0.45, 0.95)
    return _window(random, _resized(_choose(random, scenes), zoom, zoom), shape)


def warped(random: Random, scenes: Sequence[Scene], shape: Shape) -> Stereo:
    """Stretched, and often sheared: a growing shift of the right rows is the slant of a floor."""
    zoom = spread(random, 0.55, 1.7)
    resized = _resized(_choose(random, scenes), zoom, zoom * spread(random, 0.8, 1.25))
    (left, right), truth = window = _window(random, resized, shape)
    if random.uniform() < 0.5:
        return window
    y, x = np.mgrid[: len(truth), : truth.shape[1]].astype(np.float32)
    added = random.uniform(-0.05, 0.25) * y
    added -= np.nan_to_num(truth + added, nan=np.inf).min(initial=64) - random.uniform(1, 8)
    right = cv2.remap(right, x + added, y, cv2.INTER_LANCZOS4, None, cv2.BORDER_REFLECT)
    return Stereo(np.stack([left, right]), truth + added)


def with_thin_things(random: Random, scenes: Sequence[Scene], shape: Shape) -> Stereo:
    return _dressed(random, scenes, real(random, scenes, shape), random.randint(3, 12), lit=False)


def with_dots(random: Random, scenes: Sequence[Scene], shape: Shape) -> Stereo:
    count = random.choice([0, random.randint(2, 10)])
    pair, truth = _dressed(random, scenes, warped(random, scenes, shape), count, lit=True)
    return Stereo(exposed(pair, spread(random, 70, 260)), truth)


def _dressed(
    random: Random, scenes: Sequence[Scene], scene: Stereo, thin_things: int, lit: bool
) -> Stereo:
    known = np.nan_to_num(scene.truth)
    behind, shape = _seen_from(0, known), (known.shape[0], known.shape[1])
    disparities = random.choice(behind.ravel(), thin_things) + 2
    disparities += [spread(random, 1, 25) for _ in range(thin_things)]
    things = [thing(random, scenes, shape, d, thin_share=0.9) for d in sorted(disparities.tolist())]

    def backdrop(share: float) -> Tuple[np.ndarray, np.ndarray]:
        return _seen_from(share, behind) if share else behind, scene.pair[int(share)] / 200

    pair, truth = photograph(random, things, backdrop, spread(random, 6, 20) if lit else None)
    return Stereo(200 * pair, np.where(truth > behind, truth, scene.truth))


def _seen_from(share: float, disparity: np.ndarray) -> np.ndarray:
    """From a share of the way to the right camera. Holes, which are 0, take their farther side."""
    y, x = np.mgrid[: len(disparity), : disparity.shape[1]]
    landing, seen = np.rint(x - share * disparity).astype(int), np.zeros_like(disparity)
    inside = landing >= 0
    np.maximum.at(seen, (y[inside], landing[inside]), disparity[inside].clip(0))
    before = seen[y, np.maximum.accumulate(np.where(seen > 0, x, 0), axis=1)]
    after = seen[y, np.minimum.accumulate(np.where(seen > 0, x, x.max())[:, ::-1], axis=1)[:, ::-1]]
    return np.where(before * after > 0, np.minimum(before, after), before + after)


def _choose(random: Random, scenes: Sequence[Scene]) -> Scene:
    """Those with many depth edges more often, as they have the most to teach."""
    edges = np.array([1 + (np.abs(np.diff(scene.truth[::16])) > 2).sum() for scene in scenes])
    weights = edges + edges.mean() / 2
    return scenes[random.choice(len(scenes), p=weights / weights.sum())]


def _resized(scene: Scene, across: float, down: float) -> Stereo:
    height, width = scene.truth.shape
    size = max(round(width * across), 1), max(round(height * down), 1)
    method = cv2.INTER_AREA if max(across, down) <= 1 else cv2.INTER_LANCZOS4
    left, right = (
        cv2.resize(image.astype(np.float32), size, interpolation=method)
        for image in (scene.left, scene.right)
    )
    y, x = (
        ((np.arange(n) + 0.5) * old / n).astype(int) for n, old in zip(size[::-1], (height, width))
    )
    nearest = scene.truth[y[:, None], x].astype(np.float32)
    blended = cv2.resize(scene.truth.astype(np.float32), size)
    truth = np.where(np.abs(blended - nearest) < 0.3, blended, nearest)  # never across an edge
    return Stereo(np.stack([left, right]), truth * (size[0] / width))


def _window(random: Random, scene: Stereo, shape: Shape) -> Stereo:
    planes = np.concatenate([scene.pair, scene.truth[None]])
    # Copies are upside down, so that no row repeats itself.
    while planes.shape[2] < LEAST_SHAPE[1]:
        seam = planes.shape[2]
        planes = np.concatenate([planes, planes[:, ::-1]], axis=2)
        planes[2, :, max(seam - 4, 0) : seam + 4] = np.nan  # an edge with no parallax
    while planes.shape[1] < LEAST_SHAPE[0]:
        planes = np.concatenate([planes, planes[:, ::-1]], axis=1)
    y, x = (random.randint(max(have - want, 0) + 1) for have, want in zip(planes.shape[1:], shape))
    planes = np.ascontiguousarray(planes[:, y : y + shape[0], x : x + shape[1]])
    return Stereo(planes[:2], planes[2])
