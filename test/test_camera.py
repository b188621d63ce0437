"""Camera, Lens and Lenses take numbers in any of NumPy's forms, and absurd ones are bad input."""

import pickle

import numpy as np
import pytest
from support import pairs

from stereo_conf_node import Camera, InputError, Lens, Lenses, Matcher
from stereo_conf_node.geometry.lenses import sources
from stereo_conf_node.stream.parameters import Parameters

CAMERA = Camera(200.0, 200.0, 79.5, 29.5, 0.05)
LENS = Lens(*CAMERA[:4], distortion=(0.001, 0.0, 0.0, 0.0))
PAIR = pairs.shifted(60, 160, 10)


@pytest.fixture(scope="module")
def matcher():
    return Matcher()


def test_a_calibration_saved_by_numpy_gives_the_same_depth(tmp_path, matcher):
    np.savez(tmp_path / "camera.npz", **CAMERA._asdict())
    np.savez(tmp_path / "lens.npz", **LENS._asdict())
    camera, lens = (
        Camera(**np.load(tmp_path / "camera.npz")),
        Lens(**np.load(tmp_path / "lens.npz")),
    )
    lenses = Lenses(lens, lens, np.array(True))
    assert {camera, lenses} == {CAMERA, Lenses(LENS, LENS)}
    depth = matcher.match(*PAIR, camera, lenses=lenses).depth
    assert np.nanmedian(depth) == pytest.approx(1.0, rel=0.01)


def test_changed_and_pickled_copies_hold_plain_numbers_too():
    camera = CAMERA._replace(fx=np.array([200]), cx=np.float32(79.5))
    lens = LENS._replace(distortion=[[0.001, 0, 0, 0]], rotation=np.eye(3))
    lenses = Lenses(lens, lens)._replace(likely_raw=np.array(True))
    assert set(map(type, camera)) == {float}
    assert {*pickle.loads(pickle.dumps([camera, lenses]))} == {CAMERA, Lenses(LENS, LENS)}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: CAMERA._replace(fx=np.eye(3)), "fx is .*: give one number"),
        (lambda: CAMERA._replace(baseline="wide"), "baseline is 'wide': give numbers"),
        (lambda: CAMERA._replace(cx=10**400), "cx is 1000"),
        (lambda: LENS._replace(distortion=[1, [2, 3]]), "distortion is"),
        (lambda: Lenses(LENS, None), "Lens and NoneType"),
    ],
)
def test_what_is_no_number_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize("value", [1e300, -1e300, float("nan"), float("inf")])
def test_absurd_cameras_and_lenses_are_bad_input(matcher, value):
    for name in Camera._fields:
        with pytest.raises(InputError, match=r"calibrate the camera|the baseline is"):
            matcher.match(*PAIR, CAMERA._replace(**{name: value}))
    changes = dict.fromkeys(["fx", "fy", "cx", "cy", "skew"], value)
    for name, bad in dict(changes, distortion=[value], rotation=[value] * 9).items():
        with pytest.raises(InputError, match="valid K, D and R"):
            matcher.match(*PAIR, CAMERA, lenses=Lenses(LENS, LENS._replace(**{name: bad})))


def test_vanishing_numbers_are_bad_input(matcher):
    with pytest.raises(InputError, match="focal lengths from 1 to 1,000,000"):
        matcher.match(*PAIR, CAMERA._replace(fy=5e-324))
    for name in "max_depth", "max_rate", "baseline", "voxel_size":
        with pytest.raises(InputError, match=f"{name} is"):
            Parameters().changed({name: 5e-324})


def test_a_mei_lens_needs_an_xi_from_zero_up(matcher):
    lens = LENS._replace(model="mei", distortion=[0, 0, 0, 0, -1])
    with pytest.raises(InputError, match="valid K, D and R"):
        matcher.match(*PAIR, CAMERA, lenses=Lenses(lens, lens))


def test_skew_moves_each_row_by_its_distance_from_the_centre():
    lens = Lens(200, 200, 80, 30, skew=4)
    x, _ = sources(lens, lens.matrix, 60, 160)
    assert x[[5, 30, 55], 80] == pytest.approx([79.5, 80, 80.5])
