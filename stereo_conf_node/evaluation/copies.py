"""Harder copies of a scene with ground truth, for the model to learn from."""

from typing import Tuple

import cv2
import numpy as np

from .scenes import Scene

Random = np.random.RandomState
_NOWHERE = -9.0  # a disparity that no answer comes near
_BLACK_LEVEL = 16


def smaller(scene: Scene, factor: int) -> Scene:
    """Thinner objects and more edges. A block on an edge is the hard case, and keeps its truth."""
    small = scene.shrunk(factor)
    height, width = small.truth.shape
    centres = scene.truth[factor // 2 :: factor, factor // 2 :: factor][:height, :width] / factor
    return small._replace(truth=np.where(np.isnan(small.truth), centres, small.truth))


def worn(scene: Scene, random: Random) -> Scene:
    """Rows out of line, unequal gain and noise."""
    slip, gain, noise = random.uniform([0.1, 0.75, 0.7], [0.6, 1.15, 2.5])
    right = (1 - slip) * scene.right + slip * np.roll(scene.right, random.choice([-1, 1]), axis=0)
    return _with_images(scene, np.stack([scene.left, gain * right]), noise, random)


def dimmed(scene: Scene, random: Random) -> Scene:
    """So little contrast that the plainer surfaces sink into the noise."""
    pair = np.stack([scene.left, scene.right]) * random.uniform(0.06, 0.4) + random.uniform(10, 90)
    return _with_images(scene, pair, random.uniform(0.5, 1.3), random)


def dotted(scene: Scene, random: Random) -> Scene:
    """In weak light, under a projector."""
    spacing = random.uniform(6, 13)
    sigma = spacing / random.uniform(5.5, 8)
    dots = [cv2.GaussianBlur(peaks, (0, 0), sigma) for peaks in _dots(scene, spacing, random)]
    light = random.uniform(0.04, 0.5) + random.uniform(1, 6) * sigma**2 * np.stack(dots)
    pair = _BLACK_LEVEL + light * np.stack([scene.left, scene.right])
    return _with_images(scene, pair, random.uniform(0.4, 1.2), random)


def cut_short(scene: Scene, random: Random) -> Scene:
    """Much of it lies nearer than the full-size search."""
    reach = np.nanquantile(scene.truth, random.uniform(0.2, 0.9))
    return scene._replace(num_disparities=int(np.clip(reach, 8, scene.num_disparities)))


def swapped(scene: Scene, _: Random) -> Scene:
    return scene._replace(left=scene.right, right=scene.left, truth=-scene.truth)


def with_bare_patch(scene: Scene, random: Random) -> Scene:
    """The upper or lower half shows only sensor noise, or is flat: any match there is wrong."""
    middle = len(scene.left) // 2
    bare = slice(None, middle) if random.uniform() < 0.5 else slice(middle, None)
    pair, truth = np.stack([scene.left, scene.right]), np.full_like(scene.truth, np.nan)
    noise = 2 * random.uniform() ** 2  # often so faint that few pixels differ
    grey = random.normal(random.uniform(0, 255), noise, pair[:, bare].shape)
    pair[:, bare], truth[bare] = np.rint(grey).clip(0, 255), _NOWHERE
    return scene._replace(left=pair[0], right=pair[1], truth=truth)


def with_tiles(scene: Scene, random: Random) -> Scene:
    """A panel in front of the scene that repeats one strip of its texture."""
    height, width = scene.left.shape
    period, shift = random.randint(6, 48), random.uniform(2, scene.num_disparities - 2)
    start = random.randint(max(width - period, 1))
    tiles = np.tile(scene.left[:, start : start + period], width)[:, :width].astype(np.float32)
    if random.uniform() < 0.5:  # blinds
        tiles[:] = tiles[random.randint(height)]
    cover, first = np.zeros_like(tiles), max(random.randint(-width // 4, width // 4), 0)
    cover[height // 8 : -height // 8, first : -width // 8] = 1

    pair = []
    for image, offset in ((scene.left, 0), (scene.right, shift)):
        move = np.array([[1, 0, -offset], [0, 1, 0]], float)
        panel, share = (
            cv2.warpAffine(layer, move, (width, height)) for layer in (tiles * cover, cover)
        )
        pair.append(panel + (1 - share) * image)
    scene = scene._replace(truth=np.where(cover > 0, shift, np.nan))
    return _with_images(scene, np.stack(pair), random.uniform(0.3, 2), random)


def _with_images(scene: Scene, pair: np.ndarray, noise: float, random: Random) -> Scene:
    left, right = np.rint(random.normal(pair, noise)).clip(0, 255).astype(np.uint8)
    return scene._replace(left=left, right=right)


def _dots(scene: Scene, spacing: float, random: Random) -> Tuple[np.ndarray, np.ndarray]:
    """A jittered lattice of points on the scene's surfaces, as each camera sees them."""
    height, width = scene.left.shape
    lattice = np.mgrid[0:height:spacing, 0:width:spacing].reshape(2, -1)
    y, x = (lattice + random.uniform(0, 0.7 * spacing, lattice.shape)).astype(int)
    y, x = y % height, x % width
    left, right, nearest = np.zeros((3, height, width), np.float32)
    left[y, x] = brightness = random.uniform(0.5, 1.3, len(y))

    truth, (rows, columns) = np.nan_to_num(scene.truth), np.indices((height, width))
    np.maximum.at(nearest, (rows, np.rint(columns - truth).clip(0, width - 1).astype(int)), truth)
    disparity = truth[y, x]
    right_x = (x - disparity).clip(0, width - 2)
    hidden = nearest[y, np.rint(right_x).astype(int)] > disparity + 1
    brightness[hidden | (disparity <= 0) | (disparity > x)] = 0
    whole, fraction = np.divmod(right_x, 1)
    np.add.at(right, (y, whole.astype(int)), brightness * (1 - fraction))
    np.add.at(right, (y, whole.astype(int) + 1), brightness * fraction)
    return left, right
