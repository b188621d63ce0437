"""Drives a simulated robot through rooms, and scores the OctoMap that each cloud builds.

A ghost is an occupied voxel over GHOST_DISTANCE from every true surface. A true voxel holds
some surface that the camera saw. An obstacle is found if one of its own true voxels is occupied.
The rooms are not among those used for fitting. A second table shows how soon the map forgets an
obstacle that leaves.
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Set, Tuple

import cv2
import numpy as np
import octomap

from stereo_conf_node import Camera, Matcher
from stereo_conf_node.evaluation.peers import sgbm_disparity
from stereo_conf_node.presentation.preview import captioned
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.simulation import Box, Frame, Kind, Pose, Room, Sensor, furnished_room, wall

RESOLUTION, MAX_RANGE = 0.05, 3.0  # metres, as in config/octomap.yaml
GHOST_DISTANCE = 0.1
GRID_SHIFT = np.array([0.013, 0.017, 0.011])  # so that no surface lies on a voxel boundary
FIRST_SEED, FRAMES = 3000, 24
THINNED, FULL, UNFILTERED, PEER = "map_points", "points2", "every answer", "OpenCV SGBM"
VISITOR = Box(Kind.FURNITURE, (-0.2, -0.8, 1.5), (0.2, 0, 1.7))
# The visitor stays until OctoMap is as sure of it as it can be. That takes nine misses to undo.
STAY, AFTERWARDS = 6, 30  # frames


def drive(room: Room, seed: int) -> Iterator[Tuple[Pose, Frame]]:
    """Forwards while looking about, low enough that the nearest floor is out of range."""
    for step in range(FRAMES):
        share = step / FRAMES
        pose = Pose((0, -0.18, -0.5 + 1.2 * share), 0.6 * np.sin(4 * np.pi * share), 0.08)
        dark = 0.4 < share < 0.6
        sensor = Sensor(projector=15 if dark else 120, noise=1.5, row_error=0.2)
        yield pose, sensor.capture(room._replace(daylight=0) if dark else room, pose, seed + step)


def points_of(disparity: np.ndarray, camera: Camera) -> np.ndarray:
    across, down = camera.rays(*disparity.shape)
    z = camera.depth(disparity)
    return np.dstack([z * across, z * down[:, None], z])[np.isfinite(z)]


def coordinates(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points[axis] for axis in "xyz"])


def insert(tree: octomap.OcTree, pose: Pose, cloud: np.ndarray) -> float:
    """Returns the CPU seconds that OctoMap took."""
    origin = pose.position + GRID_SHIFT
    world, started = cloud @ pose.rotation().T + origin, time.thread_time()
    tree.insertPointCloud(world, origin, MAX_RANGE)
    return time.thread_time() - started


def clouds(matcher: Matcher, frame: Frame, camera: Camera) -> Dict[str, np.ndarray]:
    result = matcher.match(frame.left, frame.right, camera)
    peer = sgbm_disparity(frame.left, frame.right, matcher.settings.num_disparities)
    return {
        THINNED: coordinates(result.map_points),
        FULL: coordinates(result.points),
        UNFILTERED: points_of(result.disparity, camera),
        PEER: points_of(peer, camera),
    }


def voxel_keys(points: np.ndarray) -> np.ndarray:
    return np.ravel_multi_index((np.floor(points / RESOLUTION).astype(int) + 512).T, (1024,) * 3)


def note_truth(pose: Pose, frame: Frame, camera: Camera, seen: Dict[int, Set[int]]) -> None:
    """Adds to each voxel the boxes that this frame shows in it."""
    points = points_of(frame.disparity, camera)
    in_range = np.linalg.norm(points, axis=1) < MAX_RANGE
    keys = voxel_keys(points[in_range] @ pose.rotation().T + pose.position + GRID_SHIFT)
    for code in np.unique(keys * 256 + frame.box.ravel()[in_range]).tolist():
        seen[code // 256].add(code % 256)


def occupied_voxels(tree: octomap.OcTree) -> np.ndarray:
    centres = []
    for leaf in tree.begin_leafs():
        if tree.isNodeOccupied(leaf):
            side = round(leaf.getSize() / RESOLUTION)
            offsets = (np.indices((side,) * 3).reshape(3, -1).T - (side - 1) / 2) * RESOLUTION
            centres.append(leaf.getCoordinate() + offsets)
    return np.concatenate(centres) - GRID_SHIFT


class Score(NamedTuple):
    is_ghost: np.ndarray  # for each voxel
    true_voxels: int
    obstacles: Set[int]


def score(room: Room, voxels: np.ndarray, seen: Dict[int, Set[int]]) -> Score:
    low, high = np.array([(box.low, box.high) for box in room.boxes]).transpose(1, 0, 2)
    outside = np.maximum(low - voxels[:, None], voxels[:, None] - high)  # voxel, box, axis
    beyond = outside.max(axis=2)
    distance = np.where(beyond > 0, np.linalg.norm(np.maximum(outside, 0), axis=2), -beyond)
    true = [seen[key] for key in voxel_keys(voxels + GRID_SHIFT).tolist() if key in seen]
    obstacles = {
        i for boxes in true if 0 not in boxes for i in boxes if room.boxes[i].kind > Kind.WALL
    }
    return Score(distance.min(axis=1) > GHOST_DISTANCE, len(true), obstacles)


def plan_view(voxels: np.ndarray, ghosts: np.ndarray, title: str) -> np.ndarray:
    """From above: the floor pale, obstacles dark, ghosts red."""
    picture = np.full((90, 100, 3), 255, np.uint8)
    standing = (voxels[:, 1] < -RESOLUTION) & (voxels[:, 1] > -2)
    for chosen, colour in ((~ghosts, 225), (standing & ~ghosts, 60), (ghosts, (40, 40, 230))):
        x, _, z = np.floor((voxels[chosen] + GRID_SHIFT) / RESOLUTION).astype(int).T
        picture[(76 - z).clip(0, 89), (x + 50).clip(0, 99)] = colour
    enlarged = cv2.resize(picture, None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    return captioned(enlarged, f"{title}: {ghosts.sum()} ghosts")


def map_rooms(seeds: range, picture: Optional[Path]) -> Dict[str, Any]:
    matcher, camera = Matcher(voxel_size=RESOLUTION), Sensor().camera
    totals: Dict[str, Counter] = defaultdict(Counter)
    views: Dict[str, np.ndarray] = {}
    for seed in seeds:
        room, poses, recorded = furnished_room(seed), [], defaultdict(list)
        seen: Dict[int, Set[int]] = defaultdict(set)
        for pose, frame in drive(room, seed):
            note_truth(pose, frame, camera, seen)
            poses.append(pose)
            for name, cloud in clouds(matcher, frame, camera).items():
                recorded[name].append(cloud.astype(np.float32))

        voxels = {}
        for name, sequence in recorded.items():  # one map at a time, as a server has
            tree, row = octomap.OcTree(RESOLUTION), totals[name]
            seconds = [insert(tree, pose, cloud) for pose, cloud in zip(poses, sequence)]
            row["most points"] = max(row["most points"], *map(len, sequence))
            row["insertion ms"] += 1000 * np.mean(seconds) / len(seeds)
            voxels[name] = occupied_voxels(tree)
        scores = {name: score(room, voxels[name], seen) for name in voxels}
        for name, (ghosts, true, obstacles) in scores.items():
            totals[name].update(
                {
                    "ghost voxels": int(ghosts.sum()),
                    "true voxels": true,
                    "obstacles": len(obstacles),
                    "missed of points2's": len(scores[FULL].obstacles - obstacles),
                    "missed of SGBM's": len(scores[PEER].obstacles - obstacles),
                }
            )
            views.setdefault(name, plan_view(voxels[name], ghosts, name))
        for index in (scores[FULL].obstacles | scores[PEER].obstacles) - scores[THINNED].obstacles:
            print(f"room {seed}: {THINNED} misses {describe(room.boxes[index])}")
    if picture:
        cv2.imwrite(str(picture), np.hstack([views[name] for name in (THINNED, FULL, PEER)]))
    return totals


def describe(box: Box) -> str:
    (width, height, _), (x, _, z) = 100 * np.subtract(box.high, box.low), box.low
    return f"a {box.kind.name} {width:.1f} cm wide and {height:.1f} high, at x {x:.1f}, z {z:.1f}"


def forgetting(behind: List[Box]) -> Dict[str, Dict[str, Any]]:
    """A robot stands still, which is the worst case, as its rays never sweep."""
    matcher, sensor, pose = Matcher(voxel_size=RESOLUTION), Sensor(noise=1.5), Pose()
    floor = Box(Kind.FLOOR, (-9, 0, -1), (9, 1, 9))
    trees = {name: octomap.OcTree(RESOLUTION) for name in (THINNED, FULL)}
    counts: Dict[str, List[int]] = defaultdict(list)
    for step in range(STAY + AFTERWARDS):
        visitors = [VISITOR] if step < STAY else []
        frame = sensor.capture(Room([floor, *behind, *visitors]), pose, step)
        result = matcher.match(frame.left, frame.right, sensor.camera)
        for name, points in ((THINNED, result.map_points), (FULL, result.points)):
            insert(trees[name], pose, coordinates(points))
            if step >= STAY - 1:
                counts[name].append(visitor_voxels(occupied_voxels(trees[name])))
    return {
        name: {
            "voxels": left[0],
            "frames to clear 90%": next((i for i, n in enumerate(left) if n <= left[0] / 10), "-"),
            "to clear all": left.index(0) if 0 in left else "-",
            f"left after {AFTERWARDS}": left[-1],
        }
        for name, left in counts.items()
    }


def visitor_voxels(voxels: np.ndarray) -> int:
    """Those of the floor aside."""
    outside = np.maximum(VISITOR.low - voxels, voxels - VISITOR.high).max(axis=1)
    return int(np.count_nonzero((outside < RESOLUTION) & (voxels[:, 1] < -RESOLUTION)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=6)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--picture", type=Path, help="of the first room")
    parser.add_argument("--only", choices=("rooms", "leaving"))
    options = parser.parse_args()

    if options.only != "leaving":
        seeds = range(options.first_seed, options.first_seed + options.rooms)
        print(as_text(map_rooms(seeds, options.picture)))
    if options.only != "rooms":
        backgrounds = {f"a wall at {z} m": wall(z).boxes for z in (2.5, 5)}
        table = {
            f"before {background}: {name}": row
            for background, boxes in {**backgrounds, "nothing": []}.items()
            for name, row in forgetting(boxes).items()
        }
        print(as_text(table))


if __name__ == "__main__":
    main()
