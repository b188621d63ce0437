"""Random paints, reflections, outlines and projector patterns for the layered scenes."""

import functools
from typing import Callable, List, Sequence

import cv2
import numpy as np

from ..evaluation.scenes import Scene
from ..simulation.hazards import Random, spread

SUPERSAMPLING = 2  # of outlines, dots and the views, so that a pixel on an edge mixes both sides
Paint = Callable[[np.ndarray, np.ndarray], np.ndarray]  # the albedo at columns and rows


def sample(
    table: np.ndarray, x: np.ndarray, y: np.ndarray, border: int = cv2.BORDER_REFLECT
) -> np.ndarray:
    x, y = (np.ascontiguousarray(along, np.float32) for along in np.broadcast_arrays(x, y))
    return cv2.remap(table, x, y, cv2.INTER_LINEAR, None, border)


def smooth_noise(random: Random, height: int, width: int, feature_size: float) -> np.ndarray:
    knots = random.standard_normal([int(side / feature_size) + 2 for side in (height, width)])
    return cv2.resize(knots.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)


def paint(random: Random, scenes: Sequence[Scene]) -> Paint:
    """A photograph or noise, from all but plain to bold, and now and then striped or checked."""
    texture = _noise_textures()[random.randint(4)]
    if scenes and random.uniform() < 0.6:
        texture = _standardised(scenes[random.randint(len(scenes))].left[:600, :800])
    grain = spread(random, 0.003, 0.05) if random.uniform() < 0.35 else spread(random, 0.04, 0.5)
    albedo = np.maximum(1 + grain * texture, 0.05) * spread(random, 0.12, 1)
    turn, zoom, squash = random.uniform(0, 6.3), spread(random, 0.3, 2.2), spread(random, 0.4, 1)
    cos, sin, x0, y0 = zoom * np.cos(turn), zoom * np.sin(turn), *random.uniform(0, 400, 2)
    to_texture = np.array([[cos, sin, x0], [-squash * sin, squash * cos, y0]], np.float32)

    stripe_sets = random.choice(3, p=[0.88, 0.07, 0.05])
    tilt = random.choice([0, random.normal(0, 0.05), random.uniform(0, 3.2), np.pi / 2])
    angles = tilt + np.pi / 2 * np.arange(stripe_sets)
    waves = (np.c_[np.cos(angles), np.sin(angles)] / spread(random, 5, 70)).astype(np.float32)
    duty, contrast = random.uniform(0.1, 0.9), np.float32(random.uniform(0.15, 0.8))

    def at(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        value = sample(albedo, *(a * x + (b * y + c) for a, b, c in to_texture))
        if not stripe_sets:
            return value
        phases = [a * x + b * y for a, b in waves]
        dark = np.logical_xor.reduce([phase - np.floor(phase) < duty for phase in phases])
        return value * (1 - contrast * dark)

    return at


def reflection(random: Random) -> Paint:
    """What a glossy surface mirrors: a blurred room, and the highlights of lamps."""
    room = 1 + np.tanh(3 * smooth_noise(random, 512, 1024, spread(random, 30, 150)))
    lamps = smooth_noise(random, 512, 1024, spread(random, 15, 80)) > random.uniform(1.8, 2.6)
    mirrored = spread(random, 0.01, 0.12) * room + np.float32(spread(random, 0.1, 1.5)) * lamps
    blurred = cv2.blur(cv2.blur(mirrored, (5, 5)), tuple(random.randint(2, (15, 40)).tolist()))
    return functools.partial(sample, blurred)


def solid_outline(random: Random, height: int, width: int) -> np.ndarray:
    """A box, a polygon or a ragged blob: 1 inside and 0 outside."""
    height, width, pick = SUPERSAMPLING * height, SUPERSAMPLING * width, random.uniform()
    mask, middle = np.zeros((height, width), np.float32), (width // 2, height // 2)
    if pick < 0.3:
        return mask + 1
    if pick < 0.65:
        angles = np.sort(random.uniform(0, 6.3, random.randint(3, 9)))
        corners = np.c_[np.cos(angles), np.sin(angles)] * random.uniform(0.6, 1, (len(angles), 1))
        return cv2.fillPoly(mask, [((corners + 1) * middle).astype(np.int32)], 1)
    cv2.ellipse(mask, middle, middle, 0, 0, 360, 1, -1)
    ragged = smooth_noise(random, height, width, max(height, width) / random.uniform(2, 14))
    return mask * (ragged > random.uniform(-2, 0.5))


def thin_outline(random: Random, height: int, width: int) -> np.ndarray:
    """Legs, rails, sticks or cables, 2 to 13 px wide."""
    mask = np.zeros((SUPERSAMPLING * height, SUPERSAMPLING * width), np.float32)
    along, pick = np.linspace(0, 1, 17)[:, None], random.uniform()
    for _ in range(random.randint(1, 5)):
        start, bend, end = random.uniform(0.05, 0.95, (3, 2))
        if pick < 0.5:
            axis = int(pick < 0.38)  # upright more often than level
            end = start + random.choice([0, random.normal(0, 0.05)])
            start[axis], end[axis] = 0, 1
        if pick < 0.8:
            bend = (start + end) / 2
        curve = (1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * end
        points = (16 * curve * mask.shape[::-1]).astype(np.int32)
        thickness = int(SUPERSAMPLING * spread(random, 1.6, 13))
        cv2.polylines(mask, [points], False, 1, thickness, shift=4)
    return mask


def dot_pattern(random: Random, height: int, width: int, spacing: float) -> np.ndarray:
    """A jittered lattice of Gaussian dots whose peaks are near 1."""
    lattice = np.mgrid[0:height:spacing, 0:width:spacing].reshape(2, -1)
    jitter = random.uniform(0, random.uniform(0.6, 1) * spacing, lattice.shape)
    y, x = (SUPERSAMPLING * (lattice + jitter)).astype(int)
    dots = np.zeros((SUPERSAMPLING * height, SUPERSAMPLING * width), np.float32)
    dots[y % dots.shape[0], x % dots.shape[1]] = random.uniform(0.4, 1.3, len(y))
    sigma = SUPERSAMPLING * max(spacing / random.uniform(5.5, 11), 0.6)
    return cv2.GaussianBlur(dots, (0, 0), sigma) * (2 * np.pi * sigma**2)


def _standardised(image: np.ndarray) -> np.ndarray:
    mean, deviation = (value.item() for value in cv2.meanStdDev(image))
    return (image.astype(np.float32) - mean) / max(deviation, 1e-3)


@functools.lru_cache(maxsize=None)
def _noise_textures() -> List[np.ndarray]:
    """From sand to clouds."""
    random, sizes = Random(0), (64, 21, 7, 2.5, 1.3)
    octaves = [[smooth_noise(random, 512, 512, s) * s**p for s in sizes] for p in (0, 0.3, 0.6, 1)]
    return [_standardised(np.sum(texture, axis=0)) for texture in octaves]
