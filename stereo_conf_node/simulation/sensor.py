"""The two imagers and the dot projector, modelled on a RealSense D435."""

import functools
from typing import NamedTuple, Tuple

import cv2
import numpy as np

from ..camera import Camera
from .raycast import FAR, Hits, cast
from .world import Kind, Pose, Room

_SUPERSAMPLING = 2  # so that a pixel on an edge mixes both surfaces
_BLACK_LEVEL = 16
_PATTERN_SHAPE = (1100, 1900)
_PATTERN_CAMERA = Camera(860.0, 860.0, 949.5, 549.5, baseline=0.0)
_DOT_SPACING = 16  # pattern pixels
_SHADOW_SCALE = 0.5
_TEXELS_A_METRE = 150


class Frame(NamedTuple):
    left: np.ndarray
    right: np.ndarray
    disparity: np.ndarray  # exact, at each left pixel's centre
    box: np.ndarray  # index into the room's boxes, for each left pixel


class Sensor(NamedTuple):
    width: int = 848
    height: int = 480
    baseline: float = 0.05
    projector: float = 120.0  # grey levels of a dot on a white surface 1 m away; 0 is off
    noise: float = 1.0  # standard deviation in grey levels, at mid grey
    right_gain: float = 0.97
    row_error: float = 0.0  # pixels by which the right image sits too low
    blur: float = 0.5  # the lens's standard deviation, in pixels
    vignetting: float = 0.0  # the share of the light that is lost in the corners
    zoom: float = 1.0  # of the focal length, and so of the dots in the image
    shadows: bool = True  # whether near things keep the dots off what lies behind them

    @property
    def camera(self) -> Camera:
        focal = self.zoom * 430.0 * self.width / 848
        return Camera(focal, focal, (self.width - 1) / 2, (self.height - 1) / 2, self.baseline)

    def capture(self, room: Room, pose: Pose = Pose(), seed: int = 0) -> Frame:
        random, ideal = np.random.RandomState(seed), self.noiseless(room, pose)
        left, right = self.read_out(ideal.left, random), self.read_out(ideal.right, random)
        return ideal._replace(left=left, right=right)

    def noiseless(self, room: Room, pose: Pose = Pose()) -> Frame:
        """The light on each pixel, in float32 grey levels above black."""
        rotation, camera = pose.rotation(), self.camera

        def along_baseline(share: float) -> np.ndarray:
            return np.array(pose.position) + share * self.baseline * rotation[:, 0]

        emitter = along_baseline(0.58)
        lit = cast(
            room.boxes, emitter, rotation, *_scaled(_PATTERN_CAMERA, _PATTERN_SHAPE, _SHADOW_SCALE)
        )
        blockers = lit.depth if self.shadows else np.full_like(lit.depth, FAR)
        shape = (self.height, self.width)
        images = []
        for share, gain, lowered in ((0, 1.0, 0.0), (1, self.right_gain, self.row_error)):
            lens, fine_shape = _scaled(
                camera._replace(cy=camera.cy + lowered), shape, _SUPERSAMPLING
            )
            hits = cast(room.boxes, along_baseline(share), rotation, lens, fine_shape)
            dots = _dots(hits, lens, (share - 0.58) * self.baseline, blockers)
            light = _daylight(room, hits) + self.projector * dots
            images.append(self._focus(gain * light * _paint(room, hits, along_baseline(share))))

        truth = cast(room.boxes, along_baseline(0), rotation, camera, shape)
        return Frame(images[0], images[1], camera.fx * self.baseline / truth.depth, truth.face // 3)

    def _focus(self, radiance: np.ndarray) -> np.ndarray:
        focused = cv2.GaussianBlur(radiance, (0, 0), self.blur * _SUPERSAMPLING)
        signal = cv2.resize(focused, (self.width, self.height), interpolation=cv2.INTER_AREA)
        if self.vignetting:
            across, down = self.camera.rays(self.height, self.width)
            radius_squared = across**2 + down[:, None] ** 2
            signal *= 1 - self.vignetting * radius_squared / radius_squared.max()
        return signal

    def read_out(self, signal: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        spread = self.noise * np.sqrt(0.1 + signal / 128)  # read noise and shot noise
        grey = _BLACK_LEVEL + signal + spread * random.standard_normal(signal.shape)
        return np.rint(grey).clip(0, 255).astype(np.uint8)


def _scaled(camera: Camera, shape: Tuple[int, int], scale: float) -> Tuple[Camera, Tuple[int, int]]:
    cx, cy = (camera.cx + 0.5) * scale - 0.5, (camera.cy + 0.5) * scale - 0.5
    lens = camera._replace(fx=camera.fx * scale, fy=camera.fy * scale, cx=cx, cy=cy)
    return lens, (int(shape[0] * scale), int(shape[1] * scale))


def _daylight(room: Room, hits: Hits) -> np.ndarray:
    by_axis = room.daylight * np.array([0.6, 1.0, 0.8], np.float32)
    return np.tile(by_axis, len(room.boxes))[hits.face] * (hits.depth < FAR)


def _dots(hits: Hits, lens: Camera, offset: float, lit_depth: np.ndarray) -> np.ndarray:
    """The projector's light on each hit, for a camera `offset` metres to its right."""
    across, down = lens.rays(*hits.depth.shape)
    nearness = 1 / hits.depth
    column = (across + offset * nearness) * _PATTERN_CAMERA.fx + _PATTERN_CAMERA.cx
    row = np.repeat(down[:, None] * _PATTERN_CAMERA.fy + _PATTERN_CAMERA.cy, len(across), axis=1)
    blocker = cv2.remap(lit_depth, column * _SHADOW_SCALE, row * _SHADOW_SCALE, cv2.INTER_NEAREST)
    unshaded = hits.depth < 1.08 * blocker
    return cv2.remap(_dot_pattern(), column, row, cv2.INTER_LINEAR) * unshaded * nearness**2


def _paint(room: Room, hits: Hits, origin: np.ndarray) -> np.ndarray:
    """The albedo at each hit."""
    x, y, z = (start + hits.depth * ray for start, ray in zip(origin.tolist(), hits.directions))
    box = hits.face // 3
    paints = [(b.albedo, b.grain, _TEXELS_A_METRE * b.fineness) for b in room.boxes]
    albedo, grain, texels = np.array(paints, np.float32).T
    # An oblique projection of space onto the texture, so that no face sees it edge on.
    across, down = texels[box] * (x + 0.7 * z), texels[box] * (y - 0.7 * z)
    texture = cv2.remap(_grain(), across, down, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
    paint = albedo[box] * np.maximum(1 + grain[box] * texture, 0.05)
    for index, striped in enumerate(room.boxes):
        if striped.stripe_period:
            on_box = box == index
            dark = x[on_box] / striped.stripe_period % 1 < 0.5
            if striped.kind == Kind.FLOOR:
                dark ^= z[on_box] / striped.stripe_period % 1 < 0.5
            paint[on_box] *= np.where(dark, 1 - striped.stripe_contrast, 1)
    return paint


@functools.lru_cache(maxsize=None)
def _dot_pattern() -> np.ndarray:
    """A jittered lattice of Gaussian dots whose peaks are near 1."""
    random = np.random.RandomState(0)
    height, width = _PATTERN_SHAPE
    lattice = np.mgrid[0:height:_DOT_SPACING, 0:width:_DOT_SPACING].reshape(2, -1)
    rows, columns = lattice + random.randint(0, _DOT_SPACING * 3 // 4, lattice.shape)
    pattern = np.zeros(_PATTERN_SHAPE, np.float32)
    pattern[rows % height, columns % width] = random.uniform(0.5, 1.3, len(rows))
    sigma = 1.8
    return cv2.GaussianBlur(pattern, (0, 0), sigma) * np.float32(2 * np.pi * sigma**2)


@functools.lru_cache(maxsize=None)
def _grain() -> np.ndarray:
    """Noise with detail at several scales, of unit variance."""
    random = np.random.RandomState(1)
    octaves = [
        cv2.resize(random.standard_normal((n, n)), (1024, 1024), interpolation=cv2.INTER_CUBIC)
        for n in (16, 48, 128, 400)
    ]
    grain = np.sum(octaves, axis=0)
    return (grain / grain.std()).astype(np.float32)
