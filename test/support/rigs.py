"""Raw cameras that see one point, and the distance that a calibration makes of its two pixels."""

import cv2
import numpy as np
import pytest
import yaml

from stereo_conf_node import Lens
from stereo_conf_node.geometry.calibration import at_size, stereo_camera
from stereo_conf_node.geometry.lenses import sources

POINT = np.array([0.7, -0.5, 2.0])  # in the left camera's frame
TRUE_DISTANCE = pytest.approx(np.linalg.norm(POINT), rel=0.001)


def pose(x, y=0.0, z=0.0, turn=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = cv2.Rodrigues(np.array(turn, float))[0], (x, y, z)
    return matrix


def seen_from(camera, left):
    """POINT in the frame of one camera, given its pose and the left one's."""
    return (np.linalg.inv(camera) @ left @ [*POINT, 1])[:3]


def through_pinhole(point, k, d):
    return cv2.projectPoints(point, np.zeros(3), np.zeros(3), k, np.array(d, float))[0].ravel()


def through_fisheye(point, k, d):
    still, d = np.zeros(3), np.array(d, float)
    pixel, _ = cv2.fisheye.projectPoints(
        point[None, None], still, still, k, d, alpha=k[0, 1] / k[0, 0]
    )
    return pixel.ravel()


def through_mei(point, xi, k, d):
    return through_pinhole(point / np.linalg.norm(point) + [0, 0, xi], k, d)


def distance(calibrations, pixels, shape, baseline=0.0):
    """By the product's own maps from rectified pixels to raw ones. The rows must agree."""
    both = at_size(*calibrations, shape)
    camera, places = stereo_camera(*both, shape, baseline), []
    for one, pixel, cx in zip(both, pixels, (camera.cx, camera.cx - camera.cx_offset)):
        place = np.array(pixel)
        for _ in range(40):
            corner = Lens(camera.fx, camera.fy, cx - place[0], camera.cy - place[1]).matrix
            place += 0.7 * (pixel - sources(one.lens, corner, 1, 1).ravel())
        places.append(place)
    (column, row), (right_column, right_row) = places
    assert row == pytest.approx(right_row, abs=0.01)
    ray = [(column - camera.cx) / camera.fx, (row - camera.cy) / camera.fy, 1]
    return camera.depth(column - right_column) * np.linalg.norm(ray)


def write_chain(folder, cameras, poses, keep=None):
    """A camchain as Kalibr writes it, or with only those cameras, each under a new number."""
    moves = [np.linalg.inv(after) @ before for before, after in zip(poses, poses[1:])]
    placed = [cameras[0], *(dict(c, T_cn_cnm1=m.tolist()) for c, m in zip(cameras[1:], moves))]
    keep = keep or {number: number for number in range(len(cameras))}
    file = folder / "chain.yaml"
    file.write_text(yaml.safe_dump({f"cam{new}": placed[old] for old, new in keep.items()}))
    return file
