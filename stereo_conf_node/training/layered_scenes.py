"""Random clutter before random walls: matt, glossy, or seen through glass."""

from typing import List, Sequence, Tuple

import cv2
import numpy as np

from ..evaluation.scenes import Scene
from ..simulation.hazards import Random, spread
from . import materials
from .layers import Layer, Stereo, photograph

Shape = Tuple[int, int]
_DOMINANCE = 2.5  # how many times the other's contrast a layer needs to count as the truth


def matt(random: Random, scenes: Sequence[Scene], shape: Shape, lit: bool) -> Stereo:
    return _cluttered(random, scenes, shape, lit, glossy_share=0.04)


def glossy(random: Random, scenes: Sequence[Scene], shape: Shape, lit: bool) -> Stereo:
    return _cluttered(random, scenes, shape, lit, glossy_share=0.9)


def glass(random: Random, scenes: Sequence[Scene], shape: Shape, lit: bool) -> Stereo:
    """A faint mirrored scene over another. The truth is whichever has clearly more contrast."""
    behind, mirrored = matt(random, scenes, shape, lit), matt(random, scenes, shape, False)
    reflectance = spread(random, 0.04, 0.4)
    passed, reflected = (1 - reflectance) * behind.pair, reflectance * mirrored.pair
    ratio = _contrast(passed[0]) / _contrast(reflected[0])
    truth = np.where(ratio > 1, behind.truth, mirrored.truth)
    truth[(ratio < _DOMINANCE) & (ratio > 1 / _DOMINANCE)] = np.nan
    return Stereo(passed + reflected, truth)


def thing(
    random: Random, scenes: Sequence[Scene], shape: Shape, disparity: float, thin_share: float
) -> Layer:
    """A slanted, perhaps curved, cut-out somewhere in the view, with `disparity` at its middle."""
    thin = random.uniform() < thin_share
    height, width = (int(spread(random, 50 if thin else 12, 320)) for _ in range(2))
    outline = (materials.thin_outline if thin else materials.solid_outline)(random, height, width)
    steepest = min(0.3, disparity / (height + width))  # so that no corner goes beyond infinity
    slope = random.normal(0, spread(random, 0.003, 0.15), 2).clip(-steepest, steepest)
    across, down = slope.tolist()
    curved = not thin and random.uniform() < 0.4
    return Layer(
        materials.paint(random, scenes),
        disparity - (across * width + down * height) / 2,
        (across, down),
        (random.uniform(0, shape[1]) - width / 2, random.uniform(0, shape[0]) - height / 2),
        outline,
        bulge=curved * random.uniform(0, 0.08) * min(height, width, 2 * disparity),
    )


def exposed(pair: np.ndarray, highlights: float) -> np.ndarray:
    """Scaled so that the brightest 5% of the image reach that grey level."""
    return pair * (highlights / max(float(np.quantile(pair[0, ::3, ::3], 0.95)), 1e-6))


def _cluttered(
    random: Random, scenes: Sequence[Scene], shape: Shape, lit: bool, glossy_share: float
) -> Stereo:
    # A camera of higher resolution has larger disparities, and larger dots that lie further apart.
    resolution = spread(random, 0.8, 2)
    nearest = resolution * spread(random, 14, 64)
    far = nearest * random.uniform(0.03, 0.75)
    walls = [
        wall._replace(reflection=materials.reflection(random), reflection_parallax=random.rand())
        if random.uniform() < glossy_share
        else wall
        for wall in _walls(random, scenes, shape, far, nearest)
    ]
    things = [
        thing(
            random, scenes, shape, far + (nearest - far) * random.uniform() ** 1.5, thin_share=0.4
        )
        for _ in range(int(spread(random, 8, 60)))
    ]
    things.sort(key=lambda layer: layer.disparity)
    sky = np.full(shape, 0.05, np.float32), np.full(shape, 0.5, np.float32)
    spacing = resolution * random.uniform(6, 11) if lit else None
    pair, truth = photograph(random, walls + things, lambda _: sky, spacing)
    return Stereo(exposed(pair, spread(random, 90, 240)), truth)


def _walls(
    random: Random, scenes: Sequence[Scene], shape: Shape, far: float, nearest: float
) -> List[Layer]:
    """A back wall, and up to three floors, side walls or ceilings that meet it in the view."""
    across, down = random.normal(0, far / 2000, 2).tolist()
    walls = [Layer(materials.paint(random, scenes), far, (across, down))]
    for _ in range(random.randint(4)):
        turn = random.choice([1, 1, 1, 0, 2, -1]) * np.pi / 2 + random.normal(0, 0.12)
        steepness = min(spread(random, 0.3, 2) * nearest / shape[0], 0.5)
        across, down = float(0.4 * steepness * np.cos(turn)), float(steepness * np.sin(turn))
        corner = random.uniform(0, shape[1]), random.uniform(0, shape[0])
        walls.append(Layer(materials.paint(random, scenes), far, (across, down), corner))
    return walls


def _contrast(image: np.ndarray) -> np.ndarray:
    """Along the rows, nearby. The floor keeps two plain layers from being told apart."""
    return cv2.blur(np.abs(cv2.Sobel(image, cv2.CV_32F, 1, 0, scale=1 / 8)), (13, 13)) + 0.05
