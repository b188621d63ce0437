"""What the confidence model learns from: each scene in several conditions, and simulated ones."""

import zlib
from typing import Iterator, List, NamedTuple, Tuple

import cv2
import numpy as np

from ..backends import constants as c
from ..backends.cpu.search import Matches
from ..matcher import Matcher
from ..simulation import Pose, Sensor, furnished_room, wall
from .scenes import Scene
from .tracing import Trace

SIMULATED_ROOMS = 45
SIMULATED_SHARE = 0.2  # of a real scene's samples: real images teach more


class Samples(NamedTuple):
    cues: np.ndarray  # uint8 (samples, cues)
    right: np.ndarray  # within 1 px of the truth


def joined(parts: List[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*parts)))


def scene_samples(scene: Scene, share: float = 1.0) -> Samples:
    random = np.random.RandomState(zlib.crc32(scene.name.encode()))
    conditions = _conditions(scene, random)
    return joined([_sample(copy, int(share * count), random) for copy, count in conditions])


def simulated_scene(index: int) -> Scene:
    """Mostly rooms from a robot's height; every third is a striped wall."""
    uniform = np.random.RandomState(index).uniform
    sensor = Sensor(
        projector=(120, 400, 60, 200, 0)[index % 5],
        noise=uniform(0.3, 2.0),
        right_gain=uniform(0.9, 1.1),
        row_error=uniform(-0.3, 0.3),
    )
    pose = Pose((0, -0.12 * 5 ** uniform(), 0), uniform(-0.4, 0.4), uniform(0, 0.3))
    room = furnished_room(index)
    if index % 3 == 2:
        distance = uniform(0.4, 2.5)
        room = wall(distance, uniform(0, 0.03), distance * uniform(0.015, 0.1))
        room = room._replace(daylight=uniform(50, 300))
        sensor = sensor._replace(projector=sensor.projector * (index % 4 == 0))
        pose = Pose(yaw=pose.yaw * uniform() ** 3)
    elif index % 3 == 1:
        room = room._replace(daylight=uniform(0, 15) if sensor.projector else room.daylight)
    frame = sensor.capture(room, pose, index)
    return Scene(f"simulated {index}", frame.left, frame.right, frame.disparity, 64)


def _conditions(scene: Scene, random: np.random.RandomState) -> Iterator[Tuple[Scene, int]]:
    """The scene and harder copies of it, with how many samples to take from each."""
    yield scene, 40000
    yield scene.shrunk(2), 16000  # thinner objects and more edges
    yield _worn(scene, random), 6000
    for low, high in ((0.3, 0.7), (0.7, 0.95)):
        reach = np.nanquantile(scene.truth, random.uniform(low, high))
        yield scene._replace(num_disparities=int(np.clip(reach, 8, scene.num_disparities))), 6000
    swapped = scene._replace(left=scene.right, right=scene.left, truth=-scene.truth)
    yield swapped, 300
    yield _with_bare_patch(scene, random), 800
    yield _with_tiles(scene, random), 2000


def _worn(scene: Scene, random: np.random.RandomState) -> Scene:
    """Rows out of line, unequal gain and noise."""
    slip, gain, noise = random.uniform([0.1, 0.75, 0.7], [0.6, 1.15, 2.5])
    right = (1 - slip) * scene.right + slip * np.roll(scene.right, random.choice([-1, 1]), axis=0)
    pair = np.stack([scene.left, gain * right]) + random.normal(0, noise, (2, *right.shape))
    left, right = np.rint(pair).clip(0, 255).astype(np.uint8)
    return scene._replace(left=left, right=right)


def _with_bare_patch(scene: Scene, random: np.random.RandomState) -> Scene:
    """The upper or lower half shows only sensor noise, so that any match there is wrong."""
    middle = len(scene.left) // 2
    bare = slice(None, middle) if random.uniform() < 0.5 else slice(middle, None)
    pair, truth = np.stack([scene.left, scene.right]), np.full_like(scene.truth, np.nan)
    grey = random.normal(random.uniform(10, 230), random.uniform(0.2, 2), pair[:, bare].shape)
    pair[:, bare], truth[bare] = np.rint(grey).clip(0, 255), -2
    return scene._replace(left=pair[0], right=pair[1], truth=truth)


def _with_tiles(scene: Scene, random: np.random.RandomState) -> Scene:
    """A panel in front of the scene that repeats one strip of its texture."""
    height, width = scene.left.shape
    period, shift = random.randint(6, 48), random.uniform(2, scene.num_disparities - 2)
    start = random.randint(max(width - period, 1))
    tiles = np.tile(scene.left[:, start : start + period], width)[:, :width].astype(np.float32)
    if random.uniform() < 0.5:  # blinds
        tiles[:] = tiles[random.randint(height)]
    cover = np.zeros_like(tiles)
    cover[
        height // 8 : -height // 8, max(random.randint(-width // 4, width // 4), 0) : -width // 8
    ] = 1

    pair = []
    for image, offset in ((scene.left, 0), (scene.right, shift)):
        move = np.array([[1, 0, -offset], [0, 1, 0]], float)
        panel, share = (
            cv2.warpAffine(layer, move, (width, height)) for layer in (tiles * cover, cover)
        )
        pair.append(panel + (1 - share) * image)
    noisy = np.stack(pair) + random.normal(0, random.uniform(0.3, 2), (2, height, width))
    left, right = np.rint(noisy).clip(0, 255).astype(np.uint8)
    return scene._replace(left=left, right=right, truth=np.where(cover > 0, shift, np.nan))


def _sample(scene: Scene, count: int, random: np.random.RandomState) -> Samples:
    matcher = Matcher(num_disparities=scene.num_disparities, backend="cpu", min_quality=0)
    trace = Trace(matcher)
    disparity = trace.match(scene.left, scene.right, outputs=["disparity"]).disparity
    matches: Matches = trace.values["search"]

    y, x = (random.randint(0, side, count) for side in disparity.shape)
    cell = (y // 2, x // 2)
    answer, truth = disparity[y, x], scene.truth[y, x]
    follows_own_cell = (
        np.abs(answer - matches.plane(matches.cells.smoothed)[cell] / c.CELL_STEPS) <= 1
    )
    modelled = matches.plane(matches.cells.rank)[cell] // c.DITHERS > c.BLANK_LEVEL
    useful = follows_own_cell & modelled & np.isfinite(truth)
    return Samples(matches.cues[y // 2, :, x // 2][useful], (np.abs(answer - truth) <= 1)[useful])
