"""Cameras that have been knocked, and lenses that distort."""

import cv2
import numpy as np

from stereo_conf_node import Lens, Lenses

DISTORTIONS = {
    "plumb_bob": (-0.25, 0.06, 0.002, -0.001, 0.0),
    "rational_polynomial": (0.5, 0.1, 0.001, 0.0, 0.0, 0.8, 0.2, 0.01),
    "equidistant": (0.02, -0.01, 0.003, 0.0),
}


def knocked(pair, down=0.0, degrees=0.0, zoom=1.0):
    """With the right image moved about its centre."""
    left, right = pair[:2]
    height, width = right.shape
    move = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, zoom)
    move[1, 2] += down
    options = dict(flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return left, cv2.warpAffine(right, move, (width, height), **options)


def lenses_for(camera, model="plumb_bob", magnify=1.2, turn=0.01):
    """Two lenses that differ a little, and that are turned from the rectified axis by `turn`."""

    def lens(sign):
        rotation, _ = cv2.Rodrigues(sign * turn * np.array([0.5, 1.0, 0.7]))
        fx, fy = magnify * camera.fx, magnify * camera.fy
        cx, cy = camera.cx + 200 * sign * turn, camera.cy - 100 * sign * turn
        return Lens(fx, fy, cx, cy, model, DISTORTIONS[model], tuple(rotation.ravel().tolist()))

    return Lenses(lens(1), lens(-1))


def raw(pair, camera, lenses):
    """What those lenses would have seen, by the inverse of the maps under test."""
    images = []
    for image, lens, cx in zip(pair, lenses, (camera.cx, camera.cx - camera.cx_offset)):
        grid = np.indices(image.shape, np.float32)[::-1].reshape(2, -1).T[:, None].copy()
        module = cv2.fisheye if lens.model == "equidistant" else cv2
        places = module.undistortPoints(
            grid,
            lens.matrix,
            np.array(lens.distortion),
            R=np.reshape(lens.rotation, (3, 3)),
            P=Lens(camera.fx, camera.fy, cx, camera.cy).matrix,
        )
        images.append(cv2.remap(image, places.reshape(*image.shape, 2), None, cv2.INTER_CUBIC))
    return images


def bent(pair, rows):
    """With the right image's rows lowered by `rows(x, y)`, where x and y run from -1 to 1."""
    height, width = pair[1].shape
    y, x = np.indices((height, width), np.float32)
    lowered = y - rows(2 * x / width - 1, 2 * y / height - 1)
    return pair[0], cv2.remap(pair[1], x, lowered, cv2.INTER_LANCZOS4, None, cv2.BORDER_REFLECT)


def turned(pair, camera, degrees):
    """With the right camera turned sideways."""
    matrix, (rotation, _) = Lens(*camera[:4]).matrix, cv2.Rodrigues(np.radians([0, degrees, 0]))
    homography = matrix @ rotation @ np.linalg.inv(matrix)
    options = dict(flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)
    return pair[0], cv2.warpPerspective(pair[1], homography, pair[1].shape[::-1], **options)
