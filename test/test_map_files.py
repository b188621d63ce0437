"""The files for nav2 and OctoMap, by those packages' own rules, on a camera whose pitch is off."""

import functools

import numpy as np
import pytest
from support.pairs import ROOT

from stereo_conf_node import Matcher
from stereo_conf_node.simulation import Box, Kind, Pose, Room, Sensor, wall

yaml = pytest.importorskip("yaml")
pytest.importorskip("numba")
HEIGHT, FLOOR = 0.3, Box(Kind.FLOOR, (-9, 0, -1), (9, 1, 9))
LOW_BOX = Box(Kind.LOW_BOX, (-0.1, -0.07, 1.0), (0.1, 0, 1.1), albedo=0.4)
HIGH_BOX = Box(Kind.FURNITURE, (-0.2, -0.2, 2.5), (0.2, 0, 2.7), albedo=0.4)


@functools.lru_cache(maxsize=None)
def map_points(*boxes):
    frame = Sensor().capture(Room([FLOOR, *boxes, *wall(5).boxes]), Pose((0, -HEIGHT, 0)))
    return Matcher().match(frame.left, frame.right, Sensor().camera).map_points


def heights_and_ranges(points, degrees):
    pitch = np.radians(degrees)
    heights = HEIGHT - points["y"] * np.cos(pitch) + points["z"] * np.sin(pitch)
    return heights, np.linalg.norm([points[axis] for axis in "xyz"], axis=0)


def marked_by_nav2(points, degrees):
    file = yaml.safe_load((ROOT / "config/nav2_voxel_layer.yaml").read_text())
    layer = file["local_costmap"]["local_costmap"]["ros__parameters"]["stereo_layer"]
    heights, ranges = heights_and_ranges(points, degrees)
    return sum(
        np.count_nonzero(
            (heights >= source["min_obstacle_height"])
            & (heights <= source["max_obstacle_height"])
            & (ranges < source["obstacle_max_range"])
        )
        for source in map(layer.get, layer["observation_sources"].split())
        if source["marking"]
    )


def marked_by_octomap(points, degrees):
    file = yaml.safe_load((ROOT / "config/octomap.yaml").read_text())["/**"]["ros__parameters"]
    heights, ranges = heights_and_ranges(points, degrees)
    tops = (np.floor(heights / file["resolution"]) + 1) * file["resolution"]
    return np.count_nonzero(
        (tops > file["occupancy_min_z"]) & (ranges <= file["sensor_model.max_range"])
    )


@pytest.mark.parametrize("marked", [marked_by_nav2, marked_by_octomap])
@pytest.mark.parametrize("degrees", [-1, 0, 1])
def test_a_degree_of_pitch_error_marks_a_box_and_not_the_floor(marked, degrees):
    assert marked(map_points(), degrees) == 0 and marked(map_points(HIGH_BOX), degrees) > 5


@pytest.mark.parametrize("degrees", [-1, 0, 1])
def test_nav2_keeps_a_low_box_nearby(degrees):
    assert marked_by_nav2(map_points(LOW_BOX), degrees) > 3
