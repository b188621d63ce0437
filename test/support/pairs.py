"""Small stereo pairs made on the spot, and the public ones where they are at hand."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest

from stereo_conf_node.formats.files import read_pair

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("STEREO_CONF_DATA", ROOT.parent / "shared" / "data"))


def public(*parts):
    path = DATA.joinpath(*parts)
    if not path.exists():
        pytest.skip(f"no {'/'.join(parts)}: set STEREO_CONF_DATA to the folder of public pairs")
    return path


def infrared(name):
    folder = public("infrared", name)
    return read_pair(folder / "left.png", folder / "right.png")


def texture(height, width, seed=0):
    noise = np.random.RandomState(seed).uniform(-1, 1, (height, width))
    return (128 + 300 * cv2.GaussianBlur(noise, (0, 0), 1.0)).clip(1, 254).astype(np.uint8)


def shifted(height, width, disparity, seed=0):
    """A textured plane at one whole disparity."""
    wide = texture(height, width + abs(disparity), seed)
    near, far = wide[:, :width].copy(), wide[:, abs(disparity) :].copy()
    return (near, far) if disparity >= 0 else (far, near)


def with_panel(pair, panel, top, left_x, disparity):
    """The pair with `panel` floating in front of it."""
    left, right = (image.copy() for image in pair)
    rows, width = slice(top, top + len(panel)), panel.shape[1]
    left[rows, left_x : left_x + width] = panel
    right[rows, left_x - disparity : left_x - disparity + width] = panel
    return left, right


def noisy(pair, sigma=1.0, seed=0):
    noise = np.random.RandomState(seed).normal(0, sigma, (2, *pair[0].shape))
    return tuple(np.rint(np.stack(pair) + noise).clip(0, 255).astype(np.uint8))


def cluttered(height, width, lowest, highest, seed=0):
    """Bands of every kind: sloping, repeating, flat, saturated and unrelated."""
    wide = texture(height, width, seed)
    wide[:, width // 2 : width // 2 + width // 6] = 255
    wide[height // 2 : height * 2 // 3] = np.tile(wide[:1, :6], width)[:, :width]
    y, x = np.indices(wide.shape, np.float32)
    shift = lowest - 2 + (highest - lowest + 4) * y / height + 5 * (x > width * 0.7)
    right = cv2.remap(wide, (x + shift).astype(np.float32), y, cv2.INTER_LINEAR)
    right[: height // 8] = texture(height, width, seed + 1)[: height // 8]
    return wide, right


def assert_same_result(result, expected):
    for name, actual, wanted in zip(result._fields, result, expected):
        if isinstance(wanted, np.ndarray):
            assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape), name
            assert actual.tobytes() == wanted.tobytes(), name
        else:
            np.testing.assert_equal(actual, wanted, name)
