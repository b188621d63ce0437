"""What the map's cloud promises. test_kernels.py holds its bytes to the oracle's."""

import numpy as np
import pytest
from support import pairs

from stereo_conf_node import Camera, InputError, Matcher
from stereo_conf_node.backends import constants as c
from stereo_conf_node.backends.engine import DepthSlice, blocks
from stereo_conf_node.map_grid import grid_for
from stereo_conf_node.simulation import Box, Kind, Room, Sensor, wall

pytest.importorskip("numba")

CAMERA = Camera(200.0, 200.0, 79.5, 29.5, 0.05)
PLANE = pairs.noisy(pairs.shifted(60, 160, 10))  # one metre away


def seen(room, **settings):
    sensor = Sensor()
    left, right, *_ = sensor.capture(room)
    return Matcher(backend="cpu", **settings).match(left, right, sensor.camera)


def voxels(points, size):
    return set(zip(*(np.floor(points[axis] / size).astype(int) for axis in "xy")))


@pytest.mark.parametrize("voxel_size", [0.02, 0.05, 0.1])
def test_it_lies_on_the_surface_and_fills_its_voxels(voxel_size):
    camera = CAMERA._replace(cx_offset=-10.0, baseline=0.1)
    result = Matcher(backend="cpu", voxel_size=voxel_size).match(*PLANE, camera)
    thinned, full = (voxels(cloud, voxel_size) for cloud in (result.map_points, result.points))
    assert np.abs(result.map_points["z"] - 1).max() < 0.05
    assert len(thinned & full) > 0.85 * len(full) and len(result.map_points) < 6 * len(full)
    assert result.map_points["confidence"].min() >= result.points["confidence"].min()


def test_a_thin_leg_keeps_its_own_depth_before_a_far_wall():
    leg = Box(Kind.LEG, (0.11, -0.7, 1.5), (0.14, 0.1, 1.53))
    result = seen(Room([*wall(6).boxes, leg]))
    thinned, full = (
        voxels(cloud[np.abs(cloud["z"] - 1.5) < 0.1], 0.05)
        for cloud in (result.map_points, result.points)
    )
    assert len(thinned & full) >= 0.8 * len(full) > 5
    assert np.mean(np.abs(result.map_points["z"] - 6) < 1.5) > 0.9


def test_of_too_many_points_the_near_stay_and_the_far_cover_the_view():
    board = Box(Kind.FURNITURE, (-0.1, -0.4, 0.6), (0.1, -0.2, 0.61))
    points = seen(Room([*wall(2).boxes, board]), voxel_size=0.005).map_points
    assert len(points) == c.MAP_POINTS
    near, far = points[points["z"] < 0.7], points[points["z"] > 1.8]
    assert len(voxels(near, 0.02)) >= 100
    rows, columns, _ = Sensor().camera.project(far)
    coverage, *_ = np.histogram2d(rows, columns, (4, 4), [(0, 480), (0, 848)])
    assert coverage.min() > 50


def test_it_ignores_cloud_step_and_outlasts_the_next_frame():
    matcher = Matcher(backend="cpu")
    first = matcher.match(*PLANE, CAMERA, ["map_points"])
    kept = first.map_points.tobytes()
    matcher.configure(cloud_step=5, voxel_size=0.2)
    assert 0 < len(matcher.match(*PLANE, CAMERA).map_points) < len(first.map_points) / 8
    matcher.configure(voxel_size=0.05)
    assert matcher.match(*PLANE, CAMERA).map_points.tobytes() == kept == first.map_points.tobytes()
    assert first.points is None


def test_it_needs_a_camera_and_is_empty_for_a_refused_frame():
    matcher = Matcher(backend="cpu", min_quality=1)
    refusal = matcher.match(*PLANE, CAMERA)
    assert not refusal.usable and len(refusal.map_points) == 0
    assert matcher.match(*PLANE).map_points is None
    with pytest.raises(InputError, match="'map_points', pass the pair's Camera"):
        matcher.match(*PLANE, outputs=["map_points"])


def test_a_gpu_waits_once_for_a_bounded_download(emulate):
    log, matcher = emulate().log, Matcher(backend="cuda")
    matcher.match(*PLANE, CAMERA, ["map_points"])
    log.clear()
    assert len(matcher.match(*PLANE, CAMERA, ["map_points"]).map_points)
    assert [entry[0] for entry in log if entry[0] in ("upload", "allocate", "wait")] == [
        "upload",
        "wait",
    ]
    assert sum(entry[1] for entry in log if entry[0] == "download") < 180_000


def test_any_camera_gets_a_bounded_grid_that_holds_every_cell():
    random = np.random.RandomState(0)
    for _ in range(300):
        fx, fy, baseline, voxel_size = 10 ** random.uniform((-1, -1, -2.7, -2.3), (6, 6, 0.5, 0.3))
        camera = Camera(fx, fy, 0.0, 0.0, baseline, random.uniform(-2000, 2000) * random.randint(2))
        shape = tuple(random.choice([1, 2, 480, 2049, 8192], 2).tolist())
        grid = grid_for(camera, shape, random.choice([-1024, 0, 0, 1024]), voxel_size)
        slices = DepthSlice(*grid.slices.astype(int).T)
        last_row, last_column = (blocks(side, 2) - 1 for side in shape)
        down = (last_row * slices.row_scale >> c.TILE_SCALE_BITS) + 1
        assert (last_column * slices.column_scale >> c.TILE_SCALE_BITS < slices.tiles_across).all()
        ends = slices.first_bin + down * slices.tiles_across
        assert [0, *ends] == [*slices.first_bin, grid.bin_count] and grid.bin_count <= c.MAX_BINS
        assert grid.slice_of.max() == len(grid.slices) - 1
        assert c.MAX_TILE * min(*slices.row_scale, *slices.column_scale) >= 1 << c.TILE_SCALE_BITS
