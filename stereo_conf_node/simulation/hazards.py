"""Random views of the things that fool a matcher and hurt a robot."""

from typing import Callable, Dict, List, NamedTuple

import numpy as np

from .sensor import Frame, Sensor
from .world import Box, Kind, Pose, Railing, Room, Vector, furnished_room

Random = np.random.RandomState
_ENDLESS = 20.0  # metres


class View(NamedTuple):
    room: Room
    pose: Pose
    nearest: float = 1.0  # metres to the subject, for which the camera sets its exposure
    zoom: float = 1.0


class Shot(NamedTuple):
    frame: Frame
    kinds: np.ndarray  # the Kind of box at each pixel


def shoot(hazard: str, seed: int, lit: bool) -> Shot:
    """One of HAZARDS, through a camera of random quality, with or without its projector."""
    random = Random(seed)
    view = HAZARDS[hazard](random)
    # A camera shortens its exposure for the dots on something near.
    projector = spread(random, 50, 400) * min(view.nearest / 0.7, 1) ** 2
    sensor = Sensor(
        projector=projector if lit else 0.0,
        noise=spread(random, 0.4, 2.2),
        right_gain=random.uniform(0.9, 1.1),
        row_error=random.uniform(-0.2, 0.2),
        blur=random.uniform(0.4, 0.9),
        vignetting=random.choice([0, random.uniform(0.1, 0.5)]),
        zoom=view.zoom,
    )
    frame = sensor.capture(view.room, view.pose, seed)
    return Shot(frame, np.array([box.kind for box in view.room.boxes], np.uint8)[frame.box])


def furnished(random: Random) -> View:
    """By day, or by night with the projector as almost the only light."""
    room = furnished_room(random.randint(1000))
    daylight = random.choice([room.daylight, room.daylight, random.uniform(5, 40)])
    return View(room._replace(daylight=daylight), _robot_pose(random))


def close_up(random: Random) -> View:
    """Part of a dim room at a higher resolution, where the dots are large and far apart."""
    room = furnished_room(random.randint(1000))
    boxes = [box._replace(stripe_period=0.0) for box in room.boxes]
    position = (0, -random.uniform(0.5, 1.2), random.uniform(-0.3, 0.3))
    pose = Pose(position, random.uniform(-0.7, 0.7), random.uniform(0, 0.4))
    return View(Room(boxes, spread(random, 10, 90)), pose, zoom=random.uniform(1.4, 2.3))


def near_objects(random: Random) -> View:
    """From inside the full-size search to nearer than any scale reaches; some fill the view."""
    boxes, nearest = _shell(random), spread(random, 0.06, 0.4)
    for z in (nearest, nearest * random.uniform(1, 2.5)):
        x, y = z * random.uniform(-0.5, 0.7), z * random.uniform(-0.3, 0.3)
        width, height = z * spread(random, 0.15, 1.5), z * spread(random, 0.15, 1)
        low, high = (x - width, y - height - 0.3, z), (x + width, y + height - 0.3, 1.1 * z)
        box = _painted(random, Kind.FURNITURE, low, high)
        boxes.append(box._replace(fineness=box.fineness / z**0.8))
    pose = Pose(yaw=random.normal(0, 0.15), pitch=random.normal(0, 0.1))
    return View(Room(boxes, random.uniform(60, 220)), pose, nearest)


def plain_paint(random: Random) -> View:
    """Doors and walls whose texture is as faint as the sensor's noise, some of them dark."""
    boxes = _shell(random)
    for _ in range(4):
        z, x, width = random.uniform(0.8, 3), random.uniform(-0.9, 0.6), random.uniform(0.2, 1.2)
        low, high = (x * z, -random.uniform(0.4, 2), z), (x * z + width, -random.uniform(0, 0.2), z)
        boxes.append(_painted(random, Kind.FURNITURE, low, high))
    for index, box in enumerate(boxes):
        if random.uniform() < 0.5:
            boxes[index] = box._replace(grain=spread(random, 0.002, 0.03))
        elif random.uniform() < 0.2:
            boxes[index] = box._replace(albedo=random.uniform(0.02, 0.12))
    return View(Room(boxes, random.uniform(80, 260)), _robot_pose(random))


def stripes(random: Random) -> View:
    """Radiators and fences, seen about square on."""
    distance = spread(random, 0.25, 2.5)
    period = distance * spread(random, 0.011, 0.16)
    pose = Pose(yaw=random.normal(0, 0.08), roll=random.normal(0, 0.01))
    return _striped_wall(random, distance, period, pose)


def blinds(random: Random) -> View:
    """Fine stripes across a room, square on: only a projector's faint dots tell them apart."""
    distance = random.uniform(0.8, 2.2)
    period = distance * spread(random, 0.012, 0.05)
    pose = Pose(yaw=random.normal(0, 0.02), roll=random.normal(0, 0.003))
    return _striped_wall(random, distance, period, pose)


def ribs(random: Random) -> View:
    """A striped wall that runs away to one side."""
    distance = spread(random, 0.18, 0.8)
    period = distance * spread(random, 0.025, 0.13)
    pose = Pose(
        yaw=random.choice([-1, 1]) * random.uniform(0.25, 0.9), pitch=random.normal(0, 0.03)
    )
    return _striped_wall(random, distance, period, pose)


def tiles(random: Random) -> View:
    """A low robot on a mosaic."""
    floor, *rest = _shell(random)
    floor = _striped(random, floor, spread(random, 0.012, 0.06))
    height, yaw = spread(random, 0.08, 0.35), random.normal(0, spread(random, 0.002, 0.4))
    pose = Pose((0, -height, 0), yaw, random.uniform(0, 0.3))
    return View(Room([floor, *rest], random.uniform(60, 220)), pose, 4 * height)


def bars(random: Random) -> View:
    """Rails and cables across the view, 3 to 14 px thick."""
    boxes = _shell(random)
    for elevation in np.linspace(-0.45, 0.05, 5):
        z = random.uniform(0.6, 2.5)
        top = z * (elevation + random.uniform(-0.03, 0.03)) - 0.3
        bottom = top + z * spread(random, 0.007, 0.032)
        boxes.append(_slender(random, Kind.BAR, (-_ENDLESS, top, z), (_ENDLESS, bottom, z + 0.003)))
    roll = random.choice([0, random.normal(0, 0.04)])
    return View(Room(boxes, random.uniform(60, 220)), Pose(roll=roll))


def legs(random: Random) -> View:
    """Legs and poles 2.5 to 12 px wide."""
    boxes = _shell(random)
    for bearing in np.linspace(-0.8, 0.9, 12):
        z = random.uniform(0.6, 2.8)
        x, width = z * (bearing + random.uniform(-0.04, 0.04)), z * spread(random, 0.006, 0.028)
        low, high = (x, -random.uniform(0.5, 1.5), z), (x + width, 0, z + 0.003)
        boxes.append(_slender(random, Kind.LEG, low, high))
    return View(Room(boxes, random.uniform(60, 220)), Pose(roll=random.normal(0, 0.03)))


def railings(random: Random) -> View:
    """Nearly plain bars 9 to 90 px apart, with the room showing between them."""
    boxes = [box._replace(grain=spread(random, 0.005, 0.3)) for box in _shell(random)]
    z = spread(random, 0.5, 2)
    left, right = z * random.uniform(0.1, 1, 2) if random.uniform() < 0.35 else (_ENDLESS,) * 2
    low, high = (-left, -0.3 - z * random.uniform(0.15, 0.7), z), (right, 0, z + 0.001)
    railing = Railing(z * spread(random, 0.021, 0.21), random.uniform(0.12, 0.4))
    fence = _slender(random, Kind.REPETITIVE, low, high)
    boxes.append(fence._replace(grain=spread(random, 0.003, 0.06), railing=railing))
    pose = Pose(yaw=random.normal(0, 0.2), pitch=random.normal(0, 0.06))
    return View(Room(boxes, random.uniform(60, 220)), pose, z)


def clutter(random: Random) -> View:
    """A dim shelf, close up: small and slender things a little before their background."""
    back = random.uniform(0.8, 1.6)
    boxes = [_painted(random, Kind.WALL, (-_ENDLESS, -_ENDLESS, back), (_ENDLESS, _ENDLESS, back))]
    for _ in range(40):
        z = back * random.uniform(0.65, 0.97)
        x, y = z * random.uniform(-0.55, 0.55), z * random.uniform(-0.3, 0.3) - 0.3
        width, height = z * spread(random, 0.005, 0.08), z * spread(random, 0.03, 0.3)
        low, high = (x, y - height / 2, z), (x + width, y + height / 2, z + min(width, 0.02))
        boxes.append(_painted(random, Kind.FURNITURE, low, high))
    pose = Pose(yaw=random.normal(0, 0.2), pitch=random.normal(0, 0.1), roll=random.normal(0, 0.2))
    return View(Room(boxes, spread(random, 10, 120)), pose, zoom=random.uniform(1.4, 2.3))


HAZARDS: Dict[str, Callable[[Random], View]] = {
    view.__name__: view
    for view in (
        furnished,
        close_up,
        near_objects,
        plain_paint,
        stripes,
        blinds,
        ribs,
        tiles,
        bars,
        legs,
        railings,
        clutter,
    )
}


def spread(random: Random, low: float, high: float) -> float:
    """Uniform in its logarithm."""
    return low * (high / low) ** random.uniform()


def _robot_pose(random: Random) -> Pose:
    position = (0, -spread(random, 0.12, 0.8), 0)
    return Pose(position, random.uniform(-0.4, 0.4), random.uniform(-0.05, 0.3))


def _painted(random: Random, kind: Kind, low: Vector, high: Vector) -> Box:
    albedo, grain = random.uniform(0.25, 0.9), spread(random, 0.02, 0.4)
    return Box(kind, low, high, albedo, grain, fineness=spread(random, 0.5, 2))


def _slender(random: Random, kind: Kind, low: Vector, high: Vector) -> Box:
    albedo, grain = random.uniform(0.04, 1), spread(random, 0.005, 0.15)
    return Box(kind, low, high, albedo, grain)


def _striped(random: Random, box: Box, period: float) -> Box:
    contrast, grain = random.uniform(0.25, 0.75), spread(random, 0.002, 0.1)
    return box._replace(stripe_period=period, stripe_contrast=contrast, grain=grain)


def _shell(random: Random) -> List[Box]:
    """A floor and a wall across it."""
    back = random.uniform(3, 5)
    return [
        _painted(random, Kind.FLOOR, (-_ENDLESS, 0, -1), (_ENDLESS, 1, back)),
        _painted(random, Kind.WALL, (-_ENDLESS, -_ENDLESS, back), (_ENDLESS, 0, back + 1)),
    ]


def _striped_wall(random: Random, distance: float, period: float, pose: Pose) -> View:
    """Endless, or a panel in a room."""
    reach = random.choice([_ENDLESS, _ENDLESS, distance * random.uniform(0.3, 1)])
    low, high = (-reach, -reach - 0.3, distance), (reach, reach, distance + 0.01)
    wall = _striped(random, _painted(random, Kind.REPETITIVE, low, high), period)
    wall = wall._replace(fineness=wall.fineness / min(distance, 1) ** 0.7)
    boxes = [wall] if reach == _ENDLESS else [wall, *_shell(random)]
    return View(Room(boxes, random.uniform(60, 260)), pose, distance)
