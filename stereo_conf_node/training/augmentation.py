"""Turns a render into a training crop, through a camera whose faults are drawn afresh."""

import functools
from typing import List, Tuple

import cv2
import numpy as np

from ..evaluation.scenes import Scene
from ..simulation.hazards import Random, spread
from .corpus import LAYERED, REAL, STEPS, UNKNOWN, Render

SHAPES = ((176, 640), (256, 432), (320, 352))
NOWHERE = -9.0  # a disparity that no answer comes near
_UNTOUCHED_SHARE = {"real": 0.7, "real_warped": 0.4, "real_thin": 0.4}  # keep their own photometry
_SPOILT_SHARE = 0.05  # of the kinds with no pattern, where a spoilt pair might still match


def crop(render: Render, random: Random) -> Scene:
    num_disparities, shift, (height, width) = _framing(render, random)
    top = random.randint(len(render.truth) - height + 1)
    # Where there is room, both crops lie inside the render.
    spare = render.truth.shape[1] - width
    first = min(max(-shift, 0), spare)
    start = random.randint(first, max(spare - max(shift, 0), first) + 1)

    rows, flip = slice(top, top + height), -1 if random.uniform() < 0.25 else 1
    left, right, stored = (
        _columns(plane[rows], start + offset, width)[::flip]
        for plane, offset in ((render.pair[0], 0), (render.pair[1], shift), (render.truth, 0))
    )
    truth = stored.astype(np.float32) / STEPS + shift
    truth[stored == UNKNOWN] = np.nan
    if random.uniform() < _UNTOUCHED_SHARE.get(render.kind, 0):
        images = [cv2.convertScaleAbs(side, alpha=1 / STEPS) for side in (left, right)]
    else:
        images = _through_camera(random, left, right)
    scene = Scene(render.kind, images[0], images[1], truth, num_disparities)
    spoilable = render.kind in REAL or render.kind in LAYERED
    return _spoilt(random, scene) if spoilable and random.uniform() < _SPOILT_SHARE else scene


def stretched(render: Render, random: Random) -> Render:
    """Upright grain that does not repeat, as on curtains and planks: a few rows fill the height."""
    height = len(render.truth)
    count = int(spread(random, 0.7, 12)) + 1
    rows = random.randint(height - count) + np.arange(height) * count // height
    return render._replace(pair=render.pair[:, rows], truth=render.truth[rows])


def _framing(render: Render, random: Random) -> Tuple[int, int, Tuple[int, int]]:
    """The search range, the whole pixels to add to every disparity, and the crop's shape."""
    samples = render.truth[::16, ::16]
    known = np.sort(samples[samples != UNKNOWN]) if (samples != UNKNOWN).any() else np.zeros(1)
    low, middle, high = (known[int(q * len(known))] / STEPS for q in (0.01, 0.5, 0.97))
    pick = random.uniform()
    search = 32 if pick < 0.12 else 128 if pick > (0.7 if high > 64 else 0.88) else 64

    pick = random.uniform()
    if pick < 0.11:  # much of it beyond the search, and sometimes beyond the coarsest scale's too
        shift = min(search * spread(random, 0.9, 4.8), 320) - middle
    elif pick < 0.13:  # part of it beyond infinity
        shift = -random.uniform(low, middle + 3)
    elif pick < 0.6:  # anywhere that it fits, so that no texture gives its disparity away
        shift = 1 - low + random.uniform() * max(search - 2 - (high - low), 0)
    else:
        shift = 0
    shift = max(shift, -low - 16, -64)

    shapes = [shape for shape in SHAPES if shape[1] <= render.truth.shape[1]]
    wide_enough = [shape for shape in shapes if shape[1] > 4 * (middle + shift)] or shapes[:1]
    shape = wide_enough[random.randint(len(wide_enough))]
    return search, int(min(shift, 0.55 * shape[1])), shape


def _columns(image: np.ndarray, start: int, width: int) -> np.ndarray:
    """Mirrored beyond the image's sides."""
    before, after = max(-start, 0), max(start + width - image.shape[1], 0)
    inside = image[:, start + before : start + width]
    return cv2.copyMakeBorder(inside, 0, 0, before, after, cv2.BORDER_REFLECT)


def _through_camera(random: Random, left: np.ndarray, right: np.ndarray) -> List[np.ndarray]:
    pick = random.uniform()
    low, high = (0.1, 0.7) if pick < 0.15 else (1.3, 3) if pick < 0.23 else (0.7, 1.25)
    exposure = spread(random, low, high) / STEPS
    defocus = spread(random, 0.7, 2) if random.uniform() < 0.1 else random.uniform(0.1, 0.55)
    slip = random.uniform(-0.5, 0.5) if random.uniform() < 0.3 else random.normal(0, 0.07)
    mismatch = random.uniform(0.75, 1.25) if random.uniform() < 0.25 else random.normal(1, 0.04)
    signals = [
        _focused(left, exposure, defocus, 0),
        _focused(right, exposure * mismatch, defocus * random.uniform(0.85, 1.2), slip),
    ]
    if random.uniform() < 0.07:
        streak = _motion_streak(random)
        signals = [cv2.filter2D(signal, -1, streak) for signal in signals]
    if random.uniform() < 0.2:  # vignetting and glare differ between the lenses
        shading = random.normal(1, 0.05, (3, 5)).astype(np.float32)
        signals[1] *= cv2.resize(shading, left.shape[::-1])

    noise = spread(random, 0.15, 4) if random.uniform() < 0.4 else spread(random, 0.6, 1.8)
    shot_share, black = random.uniform(), random.uniform(0, 24)
    tables = _noise_tables()[int(random.uniform() < 0.25)]
    images = []
    for signal, table in zip(signals, tables):
        variance = signal * (noise**2 * shot_share / 128) + noise**2 * (1 - shot_share)
        grain = cv2.sqrt(variance) * _patch(random, table, signal.shape)
        offset = black + random.normal(0, 1.5)
        images.append(cv2.addWeighted(signal, 1, grain, 1, offset, dtype=cv2.CV_8U))
    if random.uniform() < 0.06:
        quality = [cv2.IMWRITE_JPEG_QUALITY, random.randint(40, 96)]
        images = [_recompressed(image, quality) for image in images]
    return images


def _focused(stored: np.ndarray, gain: float, defocus: float, slip: float) -> np.ndarray:
    """Scaled, blurred and moved up by `slip` rows, all in one pass."""
    across = cv2.getGaussianKernel(2 * int(2.5 * defocus + 0.5) + 1, defocus).ravel()
    down = np.convolve(across, [max(-slip, 0), 1 - abs(slip), max(slip, 0)])
    return cv2.sepFilter2D(stored.astype(np.float32), -1, gain * across, down)


def _motion_streak(random: Random) -> np.ndarray:
    """Centred, so that nothing moves; mostly along the rows, as a robot turns."""
    reach, angle = random.uniform(1, 5), random.normal(0, 0.6)
    path = np.linspace(-reach, reach, 32) * np.array([[np.sin(angle)], [np.cos(angle)]])
    kernel = np.zeros((11, 11), np.float32)
    np.add.at(kernel, tuple(5 + np.rint(path).astype(int)), 1 / 32)
    return kernel[kernel.any(axis=1)][:, kernel.any(axis=0)]


def _recompressed(image: np.ndarray, quality: List[int]) -> np.ndarray:
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_GRAYSCALE))


def _spoilt(random: Random, scene: Scene) -> Scene:
    """Any match is wrong in a band of rows, or in the whole pair."""
    pick, nowhere = random.uniform(), np.full_like(scene.truth, NOWHERE)
    if pick < 0.15:
        return scene._replace(left=scene.right, right=scene.left, truth=nowhere)
    if pick < 0.3:  # unrelated sides
        return scene._replace(right=cv2.flip(scene.right, -1), truth=nowhere)
    if pick < 0.45:
        rows = random.choice([-1, 1]) * random.randint(8, 40)
        return scene._replace(right=np.roll(scene.right, rows, axis=0), truth=nowhere)

    top = random.randint(len(nowhere) - 64)
    band = slice(top, top + random.randint(64, len(nowhere)))
    grey = 255 if pick < 0.55 else random.uniform(0, 255)
    noise = 2.5 * random.uniform() ** 2  # often so faint that few pixels differ
    for image, table in zip((scene.left, scene.right), _noise_tables()[0]):
        image[band] = np.rint(grey + noise * _patch(random, table, image[band].shape)).clip(0, 255)
    scene.truth[band] = NOWHERE
    return scene


def _patch(random: Random, table: np.ndarray, shape: Tuple[int, ...]) -> np.ndarray:
    y, x = (random.randint(have - want) for have, want in zip(table.shape, shape))
    return table[y : y + shape[0], x : x + shape[1]]


@functools.lru_cache(maxsize=None)
def _noise_tables() -> np.ndarray:
    """White, then smoothed as rectification leaves it. Each side has its own, so none can match."""
    white = Random(0).standard_normal((2, 640, 1024)).astype(np.float32)
    smoothed = np.stack([cv2.GaussianBlur(table, (0, 0), 0.55) for table in white])
    return np.stack([white, smoothed / smoothed.std()])
