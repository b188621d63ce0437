"""What the simulated camera looks at. Metres; x right, y down, z ahead; the floor is y = 0."""

import enum
import math
from typing import List, NamedTuple, Optional, Tuple

import numpy as np

Vector = Tuple[float, float, float]
DEMO_ROOM = 1002  # a seed that the model was not fitted on


class Kind(enum.IntEnum):
    FLOOR = 0
    WALL = 1
    FURNITURE = 2
    LEG = 3
    LOW_BOX = 4
    REPETITIVE = 5
    BAR = 6


class Railing(NamedTuple):
    """Parallel bars, with nothing between them."""

    period: float
    bar_share: float  # of the period
    lean: float = 0.0  # the tangent of their angle from upright


class Box(NamedTuple):
    """An axis-aligned block and its paint."""

    kind: Kind
    low: Vector
    high: Vector
    albedo: float = 0.6
    grain: float = 0.1  # strength of the random texture
    stripe_period: float = 0.0  # metres between vertical stripes, 0 for none; tiles on a floor
    stripe_contrast: float = 0.5  # the share of the light that a dark stripe takes
    fineness: float = 1.0  # of the random texture; at 1 its smallest detail is about 2 cm
    railing: Optional[Railing] = None  # what is left of the block, if it is not solid


class Room(NamedTuple):
    boxes: List[Box]
    daylight: float = 90.0  # grey levels from a white surface


class Pose(NamedTuple):
    """Where the left camera is. Radians; positive yaw turns right, positive pitch looks down."""

    position: Vector = (0.0, -0.3, 0.0)
    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0  # clockwise, as the camera sees it

    def rotation(self) -> np.ndarray:
        """The matrix that turns camera axes into world axes."""
        sy, cy = math.sin(self.yaw), math.cos(self.yaw)
        sp, cp = math.sin(self.pitch), math.cos(self.pitch)
        sr, cr = math.sin(self.roll), math.cos(self.roll)
        level = np.array([[cy, -sy * sp, sy * cp], [0, cp, sp], [-sy, -cy * sp, cy * cp]])
        return level @ np.array([[cr, -sr, 0], [sr, cr, 0], [0, 0, 1]])


def wall(distance: float, grain: float = 0.1, stripe_period: float = 0.0) -> Room:
    """Nothing but a wall that faces the default pose."""
    extent = 10 * distance
    low, high = (-extent, -extent, distance), (extent, extent, distance + 1)
    return Room([Box(Kind.WALL, low, high, grain=grain, stripe_period=stripe_period)])


def furnished_room(seed: int = 0) -> Room:
    """A random room with furniture, thin legs, low boxes and something repetitive."""
    uniform = np.random.RandomState(seed).uniform  # its stream is the same in every NumPy
    side, back, ceiling = uniform(1.6, 2.6), uniform(3.4, 5.0), -2.4

    def painted(kind: Kind, low: Vector, high: Vector, stripe_period: float = 0.0) -> Box:
        return Box(kind, low, high, uniform(0.25, 0.9), 0.5 * uniform() ** 3, stripe_period)

    def standing(kind: Kind, x: float, z: float, size: Vector, period: float = 0.0) -> Box:
        width, height, depth = size
        return painted(kind, (x - width / 2, -height, z), (x + width / 2, 0, z + depth), period)

    tiles = uniform(0.1, 0.4) if uniform() < 0.4 else 0.0
    boxes = [
        painted(Kind.FLOOR, (-side, 0, -1), (side, 1, back), tiles),
        painted(Kind.WALL, (-side, ceiling - 1, -1), (side, ceiling, back)),
        painted(Kind.WALL, (-side - 1, ceiling, -1), (-side, 0, back)),
        painted(Kind.WALL, (side, ceiling, -1), (side + 1, 0, back)),
        painted(Kind.WALL, (-side, ceiling, back), (side, 0, back + 1)),
    ]
    for _ in range(5):
        size = (uniform(0.2, 0.7), uniform(0.2, 1.2), uniform(0.2, 0.5))
        boxes.append(standing(Kind.FURNITURE, uniform(-side, side), uniform(1.2, back - 0.5), size))
    for _ in range(6):
        z, width = uniform(1.0, 3.0), uniform(0.01, 0.03)
        boxes.append(standing(Kind.LEG, uniform(-0.6, 0.6) * z, z, (width, 0.75, width)))
    for _ in range(3):
        z, size = uniform(1.0, 3.0), (uniform(0.1, 0.25), uniform(0.02, 0.05), uniform(0.1, 0.2))
        boxes.append(standing(Kind.LOW_BOX, uniform(-0.5, 0.5) * z, z, size))
    blind = (uniform(0.6, 1.2), uniform(1.0, 2.0), 0.02)
    x, z = uniform(-side, side), uniform(2.0, back - 0.1)
    boxes.append(standing(Kind.REPETITIVE, x, z, blind, uniform(0.03, 0.12)))
    return Room(boxes, daylight=uniform(40, 200))


def tour(count: int) -> List[Pose]:
    """A closed loop of poses for a small robot near a room's origin."""
    angles = np.linspace(0, 2 * math.pi, count, endpoint=False)
    return [
        Pose((0.15 * math.sin(a), -0.3, 0.15 * (1 - math.cos(a))), 0.15 * math.sin(a), 0.05)
        for a in angles
    ]
