"""Drives a simulated robot through rooms, and scores the OctoMap that each cloud builds.

A ghost is an occupied voxel over GHOST_DISTANCE from every true surface. A true voxel holds
some surface that the camera saw. An obstacle is found if one of its own true voxels is occupied.
The rooms are not among those used for fitting.
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Dict, Iterator, List, Set, Tuple

import cv2
import numpy as np
import octomap

from stereo_conf_node import Camera, Matcher
from stereo_conf_node.evaluation.peers import sgbm_disparity
from stereo_conf_node.presentation.preview import captioned
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.simulation import Frame, Kind, Pose, Room, Sensor, furnished_room

RESOLUTION, MAX_RANGE = 0.05, 3.0  # metres, as in config/octomap.yaml
GHOST_DISTANCE = 0.1
GRID_SHIFT = np.array([0.013, 0.017, 0.011])  # so that no surface lies on a voxel boundary
FIRST_SEED, FRAMES = 3000, 24
OURS, UNFILTERED, PEER = "default cloud", "every answer", "OpenCV SGBM"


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


def clouds(matcher: Matcher, frame: Frame, camera: Camera) -> Dict[str, np.ndarray]:
    result = matcher.match(frame.left, frame.right, camera)
    peer = sgbm_disparity(frame.left, frame.right, matcher.settings.num_disparities)
    return {
        OURS: np.column_stack([result.points[axis] for axis in "xyz"]),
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


def score(
    room: Room, voxels: np.ndarray, seen: Dict[int, Set[int]]
) -> Tuple[np.ndarray, int, Set[int]]:
    """Which voxels are ghosts, how many are true, and the obstacles found."""
    low, high = np.array([(box.low, box.high) for box in room.boxes]).transpose(1, 0, 2)
    outside = np.maximum(low - voxels[:, None], voxels[:, None] - high)  # voxel, box, axis
    beyond = outside.max(axis=2)
    distance = np.where(beyond > 0, np.linalg.norm(np.maximum(outside, 0), axis=2), -beyond)
    true = [seen[key] for key in voxel_keys(voxels + GRID_SHIFT).tolist() if key in seen]
    obstacles = {
        i for boxes in true if 0 not in boxes for i in boxes if room.boxes[i].kind > Kind.WALL
    }
    return distance.min(axis=1) > GHOST_DISTANCE, len(true), obstacles


def plan_view(voxels: np.ndarray, ghosts: np.ndarray, title: str) -> np.ndarray:
    """From above: the floor pale, obstacles dark, ghosts red."""
    picture = np.full((90, 100, 3), 255, np.uint8)
    standing = (voxels[:, 1] < -RESOLUTION) & (voxels[:, 1] > -2)
    for chosen, colour in ((~ghosts, 225), (standing & ~ghosts, 60), (ghosts, (40, 40, 230))):
        x, _, z = np.floor((voxels[chosen] + GRID_SHIFT) / RESOLUTION).astype(int).T
        picture[(76 - z).clip(0, 89), (x + 50).clip(0, 99)] = colour
    enlarged = cv2.resize(picture, None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    return captioned(enlarged, f"{title}: {ghosts.sum()} ghosts")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=6)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--picture", type=Path, help="of the first room")
    options = parser.parse_args()

    matcher, camera = Matcher(), Sensor().camera
    totals: Dict[str, Counter] = defaultdict(Counter)
    views: List[np.ndarray] = []
    for seed in range(options.first_seed, options.first_seed + options.rooms):
        room, trees = furnished_room(seed), defaultdict(lambda: octomap.OcTree(RESOLUTION))
        seen: Dict[int, Set[int]] = defaultdict(set)
        for pose, frame in drive(room, seed):
            note_truth(pose, frame, camera, seen)
            origin = pose.position + GRID_SHIFT
            for name, cloud in clouds(matcher, frame, camera).items():
                world, started = cloud @ pose.rotation().T + origin, time.perf_counter()
                trees[name].insertPointCloud(world, origin, MAX_RANGE)
                totals[name]["seconds"] += time.perf_counter() - started

        voxels = {name: occupied_voxels(tree) for name, tree in trees.items()}
        scores = {name: score(room, voxels[name], seen) for name in trees}
        for name, (ghosts, true, obstacles) in scores.items():
            totals[name].update(
                {
                    "ghost voxels": int(ghosts.sum()),
                    "true voxels": true,
                    "obstacles found": len(obstacles),
                    "missed that SGBM finds": len(scores[PEER][2] - obstacles),
                }
            )
            views.append(plan_view(voxels[name], ghosts, name))

    for row in totals.values():
        row["insertion ms a frame"] = 1000 * row.pop("seconds") / (options.rooms * FRAMES)
    print(as_text(totals))
    if options.picture:
        cv2.imwrite(str(options.picture), np.hstack(views[:3]))


if __name__ == "__main__":
    main()
