"""What a robot meets, in simulated scenes that the model was not fitted on."""

import argparse
from collections import defaultdict
from typing import Any, Dict, List

import numpy as np

from stereo_conf_node import Matcher
from stereo_conf_node.simulation import Frame, Kind, Pose, Room, Sensor, furnished_room, wall

FIRST_SEED = 1000
NEAR_TOLERANCE = 0.02  # of the disparity, beyond the full-size search
SEEN_POINTS = 10  # trusted, correct points that make an obstacle seen
IN_VIEW_PIXELS = 40
FILTERS: Dict[str, Dict[str, Any]] = {
    "default": {},
    "quantile alone": dict(sure_confidence=1.0),
    "article": dict(min_confidence=0.0, keep_fraction=0.4, sure_confidence=1.0),
}


def measure(matcher: Matcher, room: Room, frame: Frame, rows: Dict[str, List[np.ndarray]]) -> None:
    result = matcher.match(frame.left, frame.right)
    tolerance = np.where(frame.disparity > 63, NEAR_TOLERANCE * frame.disparity, 1)
    right = np.abs(result.disparity - frame.disparity) <= tolerance
    kept, kinds = result.trusted & right, np.array([box.kind for box in room.boxes])[frame.box]
    if len(room.boxes) == 1:
        name = "striped wall" if frame.disparity.max() < 63 else "near wall"
        rows[f"{name}: pixels trusted and wrong"].append(result.trusted & ~right)
        return
    rows["pixels trusted"].append(result.trusted)
    rows["trusted points wrong"].append(~right[result.trusted])
    rows["floor kept"].append(kept[(kinds == Kind.FLOOR) & (frame.disparity < 62)])
    rows["near floor kept"].append(kept[(kinds == Kind.FLOOR) & (frame.disparity > 65)])
    rows["trusted points floating"].append(floating(result.disparity, frame)[result.trusted])
    for index, box in enumerate(room.boxes):
        on_box = frame.box == index
        if box.kind in (Kind.LEG, Kind.LOW_BOX) and on_box.sum() >= IN_VIEW_PIXELS:
            name = "legs" if box.kind == Kind.LEG else "low boxes"
            rows[f"{name} seen"].append(np.array([kept[on_box].sum() >= SEEN_POINTS]))
            rows[f"{name}: pixels kept"].append(kept[on_box])


def floating(disparity: np.ndarray, frame: Frame, reach: int = 8) -> np.ndarray:
    """Answers over 1 px from every true surface within `reach` pixels."""
    padded, (height, width) = np.pad(frame.disparity, reach, "edge"), disparity.shape
    offsets = range(0, 2 * reach + 1, 2)
    nearby = (padded[y : y + height, x : x + width] for y in offsets for x in offsets)
    return np.all([np.abs(disparity - truth) > 1 for truth in nearby], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=30)
    parser.add_argument("--projector", type=float, default=Sensor().projector)
    args = parser.parse_args()

    sensor, matchers = Sensor(projector=args.projector), [Matcher(**f) for f in FILTERS.values()]
    columns: List[Dict[str, List[np.ndarray]]] = [defaultdict(list) for _ in matchers]
    for seed in range(FIRST_SEED, FIRST_SEED + args.rooms):
        uniform = np.random.RandomState(seed).uniform
        pose = Pose((0, -uniform(0.15, 0.5), 0), uniform(-0.2, 0.2), uniform(0, 0.2))
        distance = uniform(0.5, 2.5)
        striped = wall(distance, 0.02, distance * uniform(0.02, 0.07))
        near = wall(uniform(0.12, 0.3), uniform(0, 0.3))
        for room, view in ((furnished_room(seed), pose), (striped, Pose()), (near, Pose())):
            frame = sensor.capture(room, view, seed)
            for matcher, rows in zip(matchers, columns):
                measure(matcher, room, frame, rows)

    print(f"{'%':42}" + "".join(f"{name:>16}" for name in FILTERS))
    for name in sorted(columns[0]):
        shares = [np.concatenate([part.ravel() for part in rows[name]]).mean() for rows in columns]
        print(f"{name:42}" + "".join(f"{100 * share:16.3f}" for share in shares))


if __name__ == "__main__":
    main()
