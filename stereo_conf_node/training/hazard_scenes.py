"""The simulator's hazards, varied more widely, as whole D435 frames without noise."""

from typing import Callable, Dict, NamedTuple, Tuple

import numpy as np

from ..simulation import Box, Kind, Pose, Room, Sensor, hazards, wall
from ..simulation.hazards import Random, View, spread
from .layered_scenes import exposed
from .layers import Stereo


class Hazard(NamedTuple):
    view: Callable[[Random], View]
    subject: Tuple[Kind, ...]
    square_on_share: float = (
        0.0  # an exact alignment leaves nothing to tell a pattern's copies apart
    )


def _near_wall(random: Random) -> View:
    distance = spread(random, 0.08, 0.36)
    box = wall(distance, grain=spread(random, 0.02, 0.4)).boxes[0]
    box = box._replace(albedo=random.uniform(0.25, 0.9), fineness=spread(random, 1.5, 10))
    pose = Pose((0, 0, 0), random.normal(0, 0.2), random.normal(0, 0.1))
    return View(Room([box], random.uniform(60, 220)), pose, distance)


def _leaning_railings(random: Random) -> View:
    view = hazards.railings(random)
    lean = float(random.choice([-1, 1]) * np.tan(random.uniform(0.03, 0.65)))
    boxes = [
        b._replace(railing=b.railing and b.railing._replace(lean=lean)) for b in view.room.boxes
    ]
    return view._replace(room=view.room._replace(boxes=boxes))


def _aliased_railings(random: Random) -> View:
    """Bars spaced so that they also match at about the depth of the wall behind them."""
    view = hazards.railings(random)
    floor, back, fence = view.room.boxes
    parallax = Sensor().camera.baseline * (1 - fence.low[2] / back.low[2])
    period = parallax / random.choice([1, 2], p=[0.75, 0.25]) * random.uniform(0.9, 1.1)
    plain = back._replace(grain=spread(random, 0.005, 0.12))
    fence = fence._replace(railing=fence.railing and fence.railing._replace(period=period))
    return view._replace(room=view.room._replace(boxes=[floor, plain, fence]))


HAZARDS: Dict[str, Hazard] = {
    "stripes": Hazard(hazards.stripes, (Kind.REPETITIVE,), 0.35),
    "blinds": Hazard(hazards.blinds, (Kind.REPETITIVE,), 0.5),
    "ribs": Hazard(hazards.ribs, (Kind.REPETITIVE,)),
    "tiles": Hazard(hazards.tiles, (Kind.FLOOR,)),
    "aligned_tiles": Hazard(hazards.tiles, (Kind.FLOOR,), 1.0),
    "railings": Hazard(hazards.railings, (Kind.REPETITIVE,), 0.55),
    "leaning_railings": Hazard(_leaning_railings, (Kind.REPETITIVE,), 0.55),
    "aliased_railings": Hazard(_aliased_railings, (Kind.REPETITIVE,), 0.65),
    "bars": Hazard(hazards.bars, (Kind.BAR,)),
    "legs": Hazard(hazards.legs, (Kind.LEG,), 0.3),
    "near_objects": Hazard(hazards.near_objects, (Kind.FURNITURE,), 0.25),
    "near_wall": Hazard(_near_wall, (Kind.WALL,), 0.3),
    "plain_paint": Hazard(hazards.plain_paint, (Kind.FURNITURE,), 0.3),
    "furnished": Hazard(hazards.furnished, tuple(Kind)),
}


def simulated(random: Random, name: str, lit: bool) -> Tuple[Stereo, np.ndarray]:
    """One of HAZARDS, and the mask of its subject."""
    hazard = HAZARDS[name]
    room, pose, nearest, _ = hazard.view(random)
    if random.uniform() < hazard.square_on_share:
        pitch = pose.pitch if Kind.FLOOR in hazard.subject else 0.0
        pose = pose._replace(yaw=0.0, pitch=pitch, roll=0.0)
    room = room._replace(boxes=[_repainted(random, box) for box in room.boxes])
    sensor = Sensor(
        # A camera shortens its exposure for the dots on something near.
        projector=lit * spread(random, 40, 400) * min(nearest / 0.7, 1) ** 2,
        right_gain=1.0,
        blur=random.uniform(0.35, 0.7),
        vignetting=random.choice([0, random.uniform(0.1, 0.5)]),
        zoom=random.uniform(0.93, 1.2),
        shadows=random.uniform() < 0.6,  # or the network would come to rely on them
    )
    frame = sensor.noiseless(room, pose)
    subject = np.array([box.kind in hazard.subject for box in room.boxes])[frame.box]
    pair = np.stack([frame.left, frame.right])
    brightened = exposed(pair, spread(random, 50, 200))  # the crops add the dim exposures
    return Stereo(np.maximum(pair, brightened), frame.disparity), subject


def _repainted(random: Random, box: Box) -> Box:
    """Some patterns lose all their grain. Tiles are seen from so near that theirs is finer."""
    if box.stripe_period and random.uniform() < 0.1:
        return box._replace(grain=0.0)
    if box.stripe_period and box.kind == Kind.FLOOR:
        return box._replace(fineness=box.fineness * spread(random, 1, 4))
    return box
