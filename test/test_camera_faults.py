import cv2
import numpy as np
import pytest
from support import pairs

from stereo_conf_node.stream.camera_faults import DirtyLens, FrozenCamera

FRAME = 33_333_334
SCENE = pairs.shifted(120, 160, 12)
REAL = ["kitchen_morning_on", "kitchen_night_on", "kitchen_evening_off", "tabletop_d435"]


def test_a_frozen_side_is_named_until_it_moves_again():
    (a, b), (c, d), (e, f) = (pairs.noisy(SCENE, seed=seed) for seed in range(3))
    frozen = FrozenCamera()
    sequence = [(a, b), (a, b), (c, b), (c, b), (e, b), (a, d), (a, f), (c, d), (c[1:], d[1:])]
    named = [frozen.problem(*pair).partition(" camera is frozen")[0] for pair in sequence]
    assert named == ["", "", "the right", "the right", "the right", "", "the left", "", ""]


def test_one_changed_pixel_is_a_live_camera():
    frozen, (left, right) = FrozenCamera(), SCENE
    frozen.problem(left, right)
    changed = right.copy()
    changed[0, 0] += 1
    assert frozen.problem(left + 1, changed) == ""


@pytest.mark.parametrize("level", [0, 16, 255])
def test_a_dark_or_saturated_side_is_not_called_frozen(level):
    frozen, clipped = FrozenCamera(), np.full_like(SCENE[0], level)
    clipped[4, 8] = 100  # a hot pixel
    assert not any(frozen.problem(pairs.noisy(SCENE, seed=n)[0], clipped) for n in range(3))


def warnings_of(pair, frames=45, lens=None, first=0):
    lens = lens or DirtyLens()
    return [lens.warning(*pair, number * FRAME) for number in range(first, first + frames)]


def smeared(image):
    spoilt, half = image.copy(), image.shape[1] // 2
    spoilt[:, :half] = pairs.noisy([cv2.GaussianBlur(image, (0, 0), 6)] * 2)[0][:, :half]
    return spoilt


def covered(image):
    spoilt = image.copy()
    spoilt[len(image) // 2 :] = 12
    return spoilt


def test_a_smear_shows_after_a_second_and_goes_when_wiped():
    lens, (left, right) = DirtyLens(), SCENE
    said = warnings_of((smeared(left), right), lens=lens)
    assert not any(said[:30]) and all("the left lens is smeared" in text for text in said[38:])
    assert warnings_of(SCENE, 9, lens, first=45)[-1] == ""
    assert not any(warnings_of((left, covered(right)), 20, lens, first=54))  # a hand passes
    assert "right lens" in warnings_of((left, covered(right)), lens=lens)[-1]  # the bag loops


@pytest.mark.parametrize("name", REAL)
def test_real_lenses(name):
    left, right = pairs.infrared(name)
    assert not any(warnings_of((left, right)) + warnings_of((left, (0.75 * right).astype("u1"))))
    assert "right lens" in warnings_of((left, smeared(right)))[-1]
    assert "left lens" in warnings_of((covered(left), right))[-1]


def test_a_plain_near_object_is_no_smear():
    panel = np.full((120, 60), 90, np.uint8)
    assert not any(warnings_of(pairs.with_panel(SCENE, panel, 0, 90, 60)))


def test_the_smallest_image():
    assert not any(warnings_of(np.zeros((2, 1, 1), np.uint8)))
